//===- Replacements.h - Weights in the place of a model's own ---*- C++ -*-===//
//
// All that a file of weights holds must take effect, or the user is told. Two
// things stand in the way. A name may match nothing, because it is misspelt or
// because the exporter has renamed the weight. And an import builds some values
// into the graph, such as single numbers, where no file can reach them later.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_REPLACEMENTS_H
#define HIDET_IMPORT_REPLACEMENTS_H

#include "HidetDialect/Format/TensorFiles.h"
#include "HidetDialect/Import/Weights.h"

#include <set>

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace hidet {

/// The tensor `name` of the file, converted to `type`.
llvm::Expected<runtime::HostTensor>
readReplacement(const runtime::SafetensorsFile &file, llvm::StringRef name,
                const runtime::StaticType &type);

/// Fails if the file has names that are not among `weights`. With `mayHoldMore`
/// it may have such names if it also has all of `weights`, as the checkpoint of
/// a larger model does.
llvm::Error checkNames(const runtime::SafetensorsFile &file,
                       const std::set<std::string> &weights, bool mayHoldMore);

/// Notes in the graph the name, the type and a hash of each built-in value.
llvm::Error recordBuiltIns(mlir::ModuleOp graph, const Weights &builtIn);

/// Checks the names, and that the file agrees with the built-in values.
llvm::Error checkReplacements(const runtime::SafetensorsFile &file,
                              mlir::ModuleOp graph);

} // namespace hidet

#endif // HIDET_IMPORT_REPLACEMENTS_H
