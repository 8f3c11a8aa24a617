//===- Model.h - From a file to a plan --------------------------*- C++ -*-===//
//
// The compiler as a library, for callers that need not know MLIR.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_COMPILER_MODEL_H
#define HIDETDIALECT_COMPILER_MODEL_H

#include "HidetDialect/Format/Plan.h"
#include "HidetDialect/Import/Weights.h"
#include "HidetDialect/Support/Options.h"

#include "llvm/Support/Error.h"

#include <functional>
#include <memory>

namespace mlir {
class DialectRegistry;
class MLIRContext;
class ModuleOp;
} // namespace mlir

namespace hidet {

class DiskCache;
struct ImportedModel;
enum class ModelFormat : uint8_t;
namespace runtime {
class SafetensorsFile;
} // namespace runtime

/// The surroundings of one compilation. None of it changes what is computed.
struct CompileEnvironment {
  /// Holds the code of candidates between runs.
  DiskCache *cache = nullptr;
  /// If not empty, the folder that receives the IR after each pass.
  std::string dumpDirectory;
  /// Receives the fusion and scheduling remarks.
  llvm::raw_ostream *remarks = nullptr;
  /// Called, by one thread at a time, after each candidate that the cache
  /// lacked has been compiled.
  std::function<void(unsigned done, unsigned total)> onProgress;
  /// Makes images for the simulator instead of PTX.
  bool simulate = false;
};

/// A graph, and its code if the file already holds some.
class Model {
public:
  /// Reads a graph-level or lowered MLIR file, as text or bytecode, or imports
  /// an ONNX file, whose shapes may depend on the values of `inputs`. The
  /// dialects of `extensions` add ops, patterns and templates to the compiler.
  /// `replacements` are the weights that the model will get in place of its
  /// own; it is an error if one of them would have no effect.
  static llvm::Expected<Model>
  load(llvm::StringRef path, const InputSource &inputs = {},
       const mlir::DialectRegistry *extensions = nullptr,
       const runtime::SafetensorsFile *replacements = nullptr,
       std::optional<ModelFormat> knownFormat = std::nullopt);
  /// Has `import` make the graph, in the model's own context.
  static llvm::Expected<Model>
  build(llvm::function_ref<llvm::Expected<ImportedModel>(mlir::MLIRContext &)>
            import);
  Model(Model &&) noexcept;
  Model &operator=(Model &&) noexcept;
  ~Model();

  /// Makes models that are as this one is now. It holds little memory beside
  /// the weights, which it shares, and reads no file.
  std::function<llvm::Expected<Model>()> makeCopier() const;

  /// The files that it was read from.
  llvm::ArrayRef<std::string> getPaths() const;
  /// The target that the file was lowered for, if it was.
  std::optional<std::string> getLoweredTarget() const;
  /// The values of the parameters that the file holds, mapped and not copied.
  const Weights &getWeights() const;
  /// Empty for an input that has none.
  std::vector<std::string> getInputNames() const;
  void printGraph(llvm::raw_ostream &os) const;

  /// Makes the public function of this name the one that is compiled.
  llvm::Error selectEntry(llvm::StringRef name);
  /// Turns a decoder that appends to its past keys and values into one with a
  /// cache, for `runtime::Decoder`. One that has a cache stays as it is.
  llvm::Error useCache();
  /// Drops any code, and lets `change` rewrite the graph.
  void edit(llvm::function_ref<void(mlir::ModuleOp)> change);
  /// Runs the graph pipeline, and keeps the result as the graph.
  llvm::Error optimize(const CompileOptions &options);

  /// Takes the code in the file if that was lowered for `options.target`, and
  /// otherwise compiles the graph, one image per candidate, on all cores.
  llvm::Expected<runtime::Plan> compile(const CompileOptions &options,
                                        const CompileEnvironment &environment);

  /// The steps that `compile` makes of the graph under `options`, but each with
  /// the code of the device `ref`.
  llvm::Expected<runtime::Plan>
  compileStepsForRef(const CompileOptions &options,
                     const CompileEnvironment &environment);

  /// The kernels of all candidates as one PTX module.
  llvm::Expected<std::string> emitPtx(const CompileOptions &options);

private:
  struct Impl;
  explicit Model(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl;
};

} // namespace hidet

#endif // HIDETDIALECT_COMPILER_MODEL_H
