//===- ModelFile.h - An ONNX file and the tensors in it ---------*- C++ -*-===//

#ifndef HIDET_IMPORT_ONNX_MODELFILE_H
#define HIDET_IMPORT_ONNX_MODELFILE_H

#include "HidetDialect/Format/TensorFiles.h"
#include "HidetDialect/Import/Weights.h"
#include "Import/Onnx/Schema.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hidet::import {

/// The type that a `TensorProto.DataType` stands for.
llvm::Expected<runtime::DType> decodeDataType(int64_t code);

class ModelFile {
public:
  static llvm::Expected<ModelFile>
  open(llvm::StringRef path, const runtime::SafetensorsFile *replacements);
  /// Reads a file that holds one tensor, as those of a model's test data do.
  static llvm::Expected<runtime::HostTensor>
  readLoneTensor(llvm::StringRef path);

  /// It has a graph.
  const proto::Model &getModel() const { return model; }
  /// Reads a tensor of the model. Raw and external data are not copied.
  llvm::Expected<runtime::HostTensor> read(const proto::Tensor &tensor);
  /// The same, but gives the replacement if the graph may depend on the value.
  llvm::Expected<runtime::HostTensor>
  readInitializer(const proto::Tensor &tensor);
  /// What `readInitializer` has given.
  const Weights &getInitializers() const { return initializers; }

  /// Its own, and those of its external data.
  std::vector<std::string> getPaths() const;
  /// Fails if one of those that were read has changed meanwhile.
  llvm::Error checkUnchanged() const;

private:
  using Mapping = std::shared_ptr<llvm::MemoryBuffer>;

  llvm::Expected<Mapping> mapExternalFile(llvm::StringRef location);
  llvm::Expected<runtime::HostTensor>
  readExternal(const proto::Tensor &tensor, const runtime::StaticType &type);

  Mapping file;
  proto::Model model;
  llvm::StringMap<Mapping> externalFiles;
  const runtime::SafetensorsFile *replacements = nullptr;
  Weights initializers;
};

} // namespace hidet::import

#endif // HIDET_IMPORT_ONNX_MODELFILE_H
