//===- Onnx.h - From an ONNX file to hgraph ---------------------*- C++ -*-===//

#ifndef HIDETDIALECT_IMPORT_ONNX_H
#define HIDETDIALECT_IMPORT_ONNX_H

#include "HidetDialect/Import/Weights.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace hidet {
namespace runtime {
class SafetensorsFile;
} // namespace runtime

struct ImportedModel {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// Views into the model's files, which stay mapped as long as these live.
  Weights weights;
  /// The initializers that have become no parameters, but part of the graph.
  Weights builtIn;
  /// The model's file, and those of its external data.
  std::vector<std::string> paths;
};

/// Builds a module whose `@main` is the graph in the file. An error has one
/// line for each fault, and names all that is unsupported. Where `replacements`
/// has a value for an initializer, the graph is built for that.
llvm::Expected<ImportedModel>
importOnnx(llvm::StringRef path, mlir::MLIRContext &context,
           const InputSource &inputs = {},
           const runtime::SafetensorsFile *replacements = nullptr);

} // namespace hidet

#endif // HIDETDIALECT_IMPORT_ONNX_H
