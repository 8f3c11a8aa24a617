//===- ModelFile.cpp - An ONNX file and the tensors in it -----------------===//

#include "Import/Onnx/ModelFile.h"

#include "Format/Elements.h"
#include "Format/FileKinds.h"
#include "Format/MappedFile.h"
#include "Import/Evaluator.h"
#include "Import/Replacements.h"
#include "Support/Errors.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace hidet;
using namespace hidet::import;
using namespace hidet::runtime;
using llvm::Expected;
using llvm::StringRef;

Expected<DType> import::decodeDataType(int64_t code) {
  static constexpr std::pair<const char *, std::optional<DType>> kTypes[] = {
      {"UNDEFINED", {}},
      {"FLOAT", DType::F32},
      {"UINT8", DType::U8},
      {"INT8", DType::I8},
      {"UINT16", DType::U16},
      {"INT16", DType::I16},
      {"INT32", DType::I32},
      {"INT64", DType::I64},
      {"STRING", {}},
      {"BOOL", DType::Bool},
      {"FLOAT16", DType::F16},
      {"DOUBLE", DType::F64},
      {"UINT32", DType::U32},
      {"UINT64", DType::U64},
      {"COMPLEX64", {}},
      {"COMPLEX128", {}},
      {"BFLOAT16", DType::BF16},
      {"FLOAT8E4M3FN", {}},
      {"FLOAT8E4M3FNUZ", {}},
      {"FLOAT8E5M2", {}},
      {"FLOAT8E5M2FNUZ", {}},
      {"UINT4", {}},
      {"INT4", {}},
      {"FLOAT4E2M1", {}},
      {"FLOAT8E8M0", {}},
      {"UINT2", {}},
      {"INT2", {}}};
  if (code < 0 || code >= std::ssize(kTypes))
    return makeError("unsupported element type {0}", code);
  if (!kTypes[code].second)
    return makeError("unsupported element type {0}", kTypes[code].first);
  return *kTypes[code].second;
}

Expected<ModelFile> ModelFile::open(StringRef path,
                                    const SafetensorsFile *replacements) {
  ModelFile result;
  result.replacements = replacements;
  HIDET_TRY_ASSIGN(result.file, mapFile(path));
  std::optional<proto::Model> model =
      proto::decodeModel(result.file->getBuffer());
  HIDET_TRY(result.checkUnchanged());
  if (!model || !model->graph)
    return makeError("{0}: not an ONNX model, or a damaged one{1}", path,
                     revealKind(result.file->getBuffer()));
  result.model = std::move(*model);
  return result;
}

/// `owner` keeps its type, so that the pages of a file can be evicted.
static Expected<HostTensor> view(const StaticType &type, StringRef bytes,
                                 const auto &owner) {
  if (bytes.size() != type.getNumBytes())
    return makeError("{0} takes {1} bytes, but its data has {2}", type.str(),
                     type.getNumBytes(), bytes.size());
  HIDET_TRY(checkElements(type.getDType(), bytes));
  return HostTensor(type, bytes.begin(), owner);
}

/// Packs a list whose entries hold one element each, in their low bytes.
static Expected<HostTensor> pack(const StaticType &type,
                                 llvm::ArrayRef<uint64_t> list) {
  if (type.getNumElements() != list.size())
    return makeError("{0} has {1} elements, but its data has {2}", type.str(),
                     type.getNumElements(), list.size());
  auto bytes = std::make_shared<std::string>();
  for (const uint64_t &entry : list)
    bytes->append(reinterpret_cast<const char *>(&entry),
                  getByteSize(type.getDType()));
  return view(type, *bytes, bytes);
}

Expected<ModelFile::Mapping> ModelFile::mapExternalFile(StringRef location) {
  if (Mapping known = externalFiles.lookup(location))
    return known;
  // A model must not make its user read, and perhaps pass on, other files. The
  // real paths are compared, since a link can lead anywhere.
  namespace fs = llvm::sys::fs;
  namespace path = llvm::sys::path;
  auto refuse = [&] {
    return makeError("the external data '{0}' is not a file within the model's "
                     "folder",
                     location);
  };
  if (!path::is_relative(location))
    return refuse();
  llvm::SmallString<256> named = path::parent_path(file->getBufferIdentifier());
  path::append(named, location);
  llvm::SmallString<256> real;
  if (std::error_code code = fs::real_path(named, real))
    return llvm::createFileError(named, code);

  // The Hugging Face cache links both the model and its data to one folder.
  llvm::SmallString<256> model = file->getBufferIdentifier(), folder;
  auto isWithin = [&](StringRef other) {
    return !other.empty() && real.starts_with((other.rtrim('/') + "/").str());
  };
  llvm::SmallString<256> realModel;
  StringRef parent = path::parent_path(model);
  if (fs::real_path(parent.empty() ? "." : parent, folder) ||
      fs::real_path(model, realModel) || !fs::is_regular_file(real) ||
      !(isWithin(folder) || isWithin(path::parent_path(realModel))))
    return refuse();
  HIDET_TRY_ASSIGN(Mapping mapping, mapFile(real));
  return externalFiles[location] = mapping;
}

Expected<HostTensor> ModelFile::readExternal(const proto::Tensor &tensor,
                                             const StaticType &type) {
  StringRef location;
  uint64_t offset = 0, length = type.getNumBytes();
  for (auto [key, value] : tensor.externalData) {
    if (key == "location")
      location = value;
    else if ((key == "offset" && value.getAsInteger(10, offset)) ||
             (key == "length" && value.getAsInteger(10, length)))
      return makeError("the {0} of its external data is '{1}'", key, value);
  }
  HIDET_TRY_ASSIGN(Mapping mapping, mapExternalFile(location));
  return withPlace(
      location,
      view(type, mapping->getBuffer().substr(offset, length), mapping));
}

Expected<HostTensor> ModelFile::read(const proto::Tensor &tensor) {
  HIDET_TRY_ASSIGN(DType dtype, decodeDataType(tensor.dataType));
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(dtype, tensor.dims));
  if (tensor.isSegment)
    return makeError("a tensor in segments is unsupported");
  if (tensor.isExternal)
    return readExternal(tensor, type);
  return tensor.rawData ? view(type, *tensor.rawData, file)
                        : pack(type, tensor.entries);
}

Expected<HostTensor> ModelFile::readLoneTensor(StringRef path) {
  ModelFile lone;
  HIDET_TRY_ASSIGN(lone.file, readFile(path));
  std::optional<proto::Tensor> tensor =
      proto::decodeTensor(lone.file->getBuffer());
  if (!tensor || !tensor->dataType)
    return makeError("{0}: not an ONNX tensor, or a damaged one{1}", path,
                     revealKind(lone.file->getBuffer()));
  return withPlace(path, lone.read(*tensor));
}

Expected<HostTensor> ModelFile::readInitializer(const proto::Tensor &tensor) {
  HIDET_TRY_ASSIGN(HostTensor value, read(tensor));
  if (replacements && replacements->contains(tensor.name)) {
    HIDET_TRY_ASSIGN(HostTensor other, replacements->read(tensor.name));
    // Large weights are converted one by one, on their way to the device.
    if (other.getType() == value.getType() ||
        value.getType().getNumElements() <= Evaluator::kMaxElements) {
      HIDET_TRY_ASSIGN(
          value, readReplacement(*replacements, tensor.name, value.getType()));
    }
  }
  initializers.insert_or_assign(tensor.name.str(), value);
  return value;
}

std::vector<std::string> ModelFile::getPaths() const {
  StringRef own = file->getBufferIdentifier();
  std::set<std::string> paths{own.str()};
  for (const auto &entry : externalFiles)
    paths.emplace(entry.second->getBufferIdentifier());
  // An initializer that no node uses is not read.
  for (const proto::Tensor &tensor : model.graph->initializers) {
    for (auto [key, value] : tensor.externalData) {
      if (key != "location")
        continue;
      llvm::SmallString<256> named = llvm::sys::path::parent_path(own);
      llvm::sys::path::append(named, value);
      paths.emplace(named);
    }
  }
  return {paths.begin(), paths.end()};
}

llvm::Error ModelFile::checkUnchanged() const {
  for (const auto &entry : externalFiles)
    HIDET_TRY(runtime::checkUnchanged(entry.second->getBuffer()));
  return runtime::checkUnchanged(file->getBuffer());
}
