//===- Safetensors.cpp - The safetensors format ---------------------------===//
//
// A file has the length of a header in 64 bits, the header in JSON, and the
// data. The header maps each name to a type, a shape and a range of the data.
// The index of a sharded model is JSON too, and maps each name to a file.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Format/TensorFiles.h"

#include "Format/Elements.h"
#include "Format/FileKinds.h"
#include "Format/MappedFile.h"
#include "Format/SafetensorsHeader.h"
#include "Format/Zip.h"
#include "Support/Nesting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
namespace json = llvm::json;

/// In the order of `DType`.
static constexpr llvm::StringLiteral kTypeNames[] = {
    "BOOL", "I8",  "I16", "I32",  "I64", "U8", "U16",
    "U32",  "U64", "F16", "BF16", "F32", "F64"};

static std::optional<DType> parseDType(StringRef name) {
  const auto *found = llvm::find(kTypeNames, name);
  if (found == std::end(kTypeNames))
    return std::nullopt;
  return DType(found - kTypeNames);
}

/// Takes the header off the front of `bytes`.
static Expected<json::Object> consumeHeader(StringRef &bytes) {
  if (bytes.size() < 9 || bytes[8] != '{')
    return makeError("not a safetensors file{0}", revealKind(bytes));
  uint64_t length = llvm::support::endian::read64le(bytes.data());
  if (length > bytes.size() - 8)
    return makeError("the file is cut off within its header of {0} bytes",
                     length);
  StringRef text = bytes.substr(8, length);
  bytes = bytes.substr(8 + length);
  HIDET_TRY_ASSIGN(json::Value header,
                   withPlace("the header is malformed", parseJson(text)));
  return std::move(*header.getAsObject());
}

static Expected<SafetensorsFile::Entry> parseEntry(const json::Value &value,
                                                   StringRef data) {
  SafetensorsFile::Entry entry;
  std::vector<int64_t> shape, range;
  json::Path::Root root("entry");
  json::ObjectMapper mapper(value, root);
  if (!mapper || !mapper.map("dtype", entry.dtype) ||
      !mapper.map("shape", shape) || !mapper.map("data_offsets", range))
    return root.getError();
  if (range.size() != 2 || range[0] < 0 || range[0] > range[1])
    return makeError("its data_offsets are not a range");
  if (uint64_t(range[1]) > data.size())
    return makeError("the file is cut off: the tensor ends at byte {0} of the "
                     "data, which has {1}",
                     range[1], data.size());
  entry.bytes = data.slice(range[0], range[1]);
  std::optional<DType> dtype = parseDType(entry.dtype);
  if (!dtype)
    return entry;
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(*dtype, shape));
  if (type.getNumBytes() != entry.bytes.size())
    return makeError("{0} takes {1} bytes, but its data_offsets span {2}",
                     type.str(), type.getNumBytes(), entry.bytes.size());
  entry.type = type;
  return entry;
}

Error SafetensorsFile::readHeader() {
  StringRef path = getPath(), data = file->getBuffer();
  HIDET_TRY_ASSIGN(json::Object header, withPlace(path, consumeHeader(data)));
  if (const json::Object *texts = header.getObject("__metadata__"))
    for (const auto &[key, value] : *texts)
      metadata[key] = value.getAsString().value_or("");
  header.erase("__metadata__");
  // In order, so that a damaged file always gets the same message.
  for (const json::Object::value_type *field : json::sortedElements(header)) {
    StringRef name = field->first;
    HIDET_TRY_ASSIGN(entries[name], withPlace(path + ": tensor '" + name + "'",
                                              parseEntry(field->second, data)));
    entries[name].file = file;
  }
  return Error::success();
}

Error SafetensorsFile::readIndex() {
  std::string path = paths.front();
  StringRef text = file->getBuffer();
  HIDET_TRY_ASSIGN(
      json::Value index,
      withPlace(path + ": the index is malformed",
                parseJson(decodeMarkedText(text).value_or(text.str()))));
  const json::Object *fields = index.getAsObject();
  const json::Object *map = fields ? fields->getObject("weight_map") : nullptr;
  if (!map)
    return makeError("{0}: not an index of shards: it has no weight_map", path);

  llvm::StringMap<SafetensorsFile> shards;
  for (const json::Object::value_type *field : json::sortedElements(*map)) {
    StringRef name = field->first;
    StringRef fileName = field->second.getAsString().value_or("");
    if (fileName.empty() || fileName.contains('/'))
      return makeError("{0}: tensor '{1}' is in {2}, which is no file beside "
                       "the index",
                       path, name, field->second);
    auto [shard, isNew] = shards.try_emplace(fileName);
    if (isNew) {
      llvm::SmallString<256> shardPath = llvm::sys::path::parent_path(path);
      llvm::sys::path::append(shardPath, fileName);
      HIDET_TRY_ASSIGN(shard->second, open(shardPath, /*mayBeIndex=*/false));
      paths.emplace_back(shardPath);
    }
    if (!shard->second.contains(name))
      return makeError("{0}: tensor '{1}' is not in its shard, {2}", path, name,
                       fileName);
    entries[name] = shard->second.entries.at(name);
  }
  return Error::success();
}

static Error readArchive(StringRef path,
                         llvm::StringMap<SafetensorsFile::Entry> &entries) {
  HIDET_TRY_ASSIGN(auto arrays, readNpz(path));
  for (; !arrays.empty(); arrays.pop_back()) {
    const auto &[name, array] = arrays.back();
    std::shared_ptr<llvm::MemoryBuffer> copy =
        llvm::MemoryBuffer::getMemBufferCopy(array.getBytes(), path);
    if (!copy)
      return makeError("{0}: out of memory", path);
    entries[name] = {"", array.getType(), copy->getBuffer(), copy};
  }
  return Error::success();
}

static bool isIndex(StringRef path, StringRef bytes) {
  return bytes.ltrim().starts_with('{') || decodeMarkedText(bytes) ||
         path.ends_with_insensitive(".json");
}

/// The only index of a folder, or else its only safetensors file.
static Expected<std::string> findInFolder(StringRef folder) {
  std::vector<std::string> indices, files;
  std::error_code code;
  for (llvm::sys::fs::directory_iterator it(folder, code), end;
       !code && it != end; it.increment(code)) {
    StringRef path = it->path();
    if (path.ends_with_insensitive(".safetensors.index.json"))
      indices.emplace_back(path);
    else if (path.ends_with_insensitive(".safetensors"))
      files.emplace_back(path);
  }
  if (code)
    return llvm::createFileError(folder, code);
  std::vector<std::string> &found = indices.empty() ? files : indices;
  if (found.size() == 1)
    return found.front();
  llvm::sort(found);
  return makeError("{0}: the folder must hold one safetensors file or one "
                   "index of them, but has {1}",
                   folder, found.empty() ? "none" : llvm::join(found, ", "));
}

Expected<SafetensorsFile> SafetensorsFile::open(StringRef path,
                                                bool mayBeIndex) {
  SafetensorsFile result;
  result.paths.emplace_back(path);
  HIDET_TRY_ASSIGN(result.file, mapFile(path));
  StringRef bytes = result.file->getBuffer();
  HIDET_TRY(whileUnchanged(bytes, [&] {
    if (!mayBeIndex || startsAsSafetensors(bytes))
      return result.readHeader();
    if (isZip(bytes))
      return readArchive(path, result.entries);
    return isIndex(path, bytes) ? result.readIndex() : result.readHeader();
  }));
  return result;
}

Expected<SafetensorsFile> SafetensorsFile::open(StringRef path) {
  if (!llvm::sys::fs::is_directory(path))
    return open(path, /*mayBeIndex=*/true);
  HIDET_TRY_ASSIGN(std::string found, findInFolder(path));
  return open(found, /*mayBeIndex=*/true);
}

std::vector<std::string> SafetensorsFile::getNames() const {
  std::vector<std::string> names(entries.keys().begin(), entries.keys().end());
  llvm::sort(names);
  return names;
}

Expected<HostTensor> SafetensorsFile::read(StringRef name) const {
  auto found = entries.find(name);
  if (found == entries.end())
    return makeError("{0}: no tensor is named '{1}'", getPath(), name);
  const Entry &entry = found->second;
  std::string place =
      (entry.file->getBufferIdentifier() + ": tensor '" + name + "'").str();
  if (!entry.type)
    return makeError("{0} has the unsupported type {1}", place, entry.dtype);
  HIDET_TRY(whileUnchanged(entry.bytes, [&] {
    return withPlace(place, checkElements(entry.type->getDType(), entry.bytes));
  }));
  return HostTensor(*entry.type, entry.bytes.begin(), entry.file);
}

StringRef SafetensorsFile::getMetadata(StringRef key) const {
  auto found = metadata.find(key);
  return found == metadata.end() ? StringRef() : found->second;
}

void SafetensorsHeader::add(std::string name, const StaticType &type) {
  uint64_t begin = std::exchange(dataSize, dataSize + type.getNumBytes());
  entries[std::move(name)] =
      json::Object{{"dtype", kTypeNames[unsigned(type.getDType())]},
                   {"shape", json::Array(type.getShape())},
                   {"data_offsets", {begin, dataSize}}};
}

std::string SafetensorsHeader::encode() const {
  json::Object all = entries;
  if (!metadata.empty())
    all["__metadata__"] = json::Object(metadata);
  std::string bytes(8, '\0');
  llvm::raw_string_ostream(bytes) << json::Value(std::move(all));
  bytes.resize(llvm::alignTo(bytes.size(), kTensorAlignment), ' ');
  llvm::support::endian::write64le(bytes.data(), bytes.size() - 8);
  return bytes;
}
