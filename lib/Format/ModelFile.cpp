//===- ModelFile.cpp - Compiled models in .hidet files --------------------===//

#include "HidetDialect/Format/ModelFile.h"

#include "Format/Checksum.h"
#include "Format/MappedFile.h"
#include "Format/PlanFormat.h"
#include "Format/SafetensorsHeader.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "Support/Errors.h"
#include "Support/WriteFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/TargetParser/Host.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static constexpr llvm::StringLiteral kVersionKey = "hidet_version";
static constexpr llvm::StringLiteral kFeaturesKey = "cpu_features";

/// A name in the plan can be any bytes, but one in the header is Unicode.
static std::string getTensorName(size_t buffer) {
  return "parameter." + std::to_string(buffer);
}

/// All that host code may use if it was compiled here.
static std::set<std::string> getCpuFeatures() {
  std::set<std::string> features{
      StringRef(llvm::sys::getProcessTriple()).split('-').first.str()};
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.second)
      features.insert(feature.first().str());
  return features;
}

//===----------------------------------------------------------------------===//
// Saving
//===----------------------------------------------------------------------===//

namespace {
struct StoredParameter {
  const Buffer *buffer;
  StaticType type;
  /// The zeros before it.
  uint64_t padding;
};
} // namespace

static StaticType getBytesType(uint64_t size) {
  return llvm::cantFail(StaticType::get(DType::U8, int64_t(size)));
}

/// Holds one weight at a time, and so asks for each twice.
Error runtime::writeModel(StringRef path, const Plan &plan,
                          ParameterSource source) {
  SafetensorsHeader header;
  header.metadata[kVersionKey] = std::to_string(kFileVersion);
  if (plan.target == "cpu")
    header.metadata[kFeaturesKey] = llvm::join(getCpuFeatures(), " ");

  std::string encoded = encodePlan(plan);
  header.add("plan", getBytesType(encoded.size()));
  std::vector<StoredParameter> parameters;
  // The first buffer that has each type and 128-bit hash.
  std::map<std::tuple<std::string, uint64_t, uint64_t>, unsigned> firsts;
  for (unsigned position : splitPhases(plan).given) {
    const Buffer &buffer = plan.buffers[position];
    HIDET_TRY_ASSIGN(StaticType type, StaticType::get(buffer.type, {}));
    HIDET_TRY_ASSIGN(HostTensor value, source(buffer));
    HIDET_TRY(checkParameter(buffer, value.getType(), type));
    HIDET_TRY(checkUnchanged(value.getBytes()));
    auto [low, high] =
        llvm::xxh3_128bits(llvm::arrayRefFromStringRef(value.getBytes()));
    HIDET_TRY(checkUnchanged(value.getBytes()));
    value.evict();
    auto [first, isNew] = firsts.try_emplace({type.str(), low, high}, position);
    if (!isNew) {
      header.metadata[getTensorName(position)] = getTensorName(first->second);
      continue;
    }
    // The format allows no holes.
    uint64_t padding = -header.getDataSize() % kTensorAlignment;
    if (padding)
      header.add("padding." + std::to_string(position), getBytesType(padding));
    header.add(getTensorName(position), type);
    parameters.push_back({&buffer, type, padding});
  }
  header.add("checksum", getBytesType(sizeof(uint64_t)));

  return writeFileOrFail(path, [&](llvm::raw_ostream &os) -> Error {
    Checksum checksum;
    auto write = [&](StringRef bytes) {
      checksum.add(bytes);
      os << bytes;
    };
    write(header.encode());
    write(encoded);
    for (const auto &[buffer, type, padding] : parameters) {
      HIDET_TRY_ASSIGN(HostTensor value, source(*buffer));
      HIDET_TRY(checkParameter(*buffer, value.getType(), type));
      write(std::string(padding, '\0'));
      write(value.getBytes());
      HIDET_TRY(checkUnchanged(value.getBytes()));
      value.evict();
    }
    llvm::support::endian::write(os, checksum.finish(),
                                 llvm::endianness::little);
    return Error::success();
  });
}

//===----------------------------------------------------------------------===//
// Loading
//===----------------------------------------------------------------------===//

/// Gives the version.
static Expected<unsigned> checkContainer(const SafetensorsFile &file) {
  StringRef version = file.getMetadata(kVersionKey);
  if (version.empty())
    return makeError("not a .hidet file: its header has no {0}", kVersionKey);
  unsigned number = 0;
  if (!llvm::to_integer(version, number, 10) || number < 1 ||
      number > kFileVersion)
    return makeError(
        "unsupported format version {0}; this release reads up to {1}", version,
        kFileVersion);

  const llvm::MemoryBuffer &mapping = file.getMapping();
  StringRef covered = mapping.getBuffer().drop_back(sizeof(uint64_t));
  if (Checksum::ofFile(mapping, covered) !=
      llvm::support::endian::read64le(covered.end()))
    return makeError("the file is damaged: its checksum does not match; copy "
                     "or save it again");

  llvm::SmallVector<StringRef> lacking;
  llvm::SplitString(file.getMetadata(kFeaturesKey), lacking);
  std::set<std::string> present = getCpuFeatures();
  llvm::erase_if(lacking, [&](StringRef feature) {
    return present.contains(feature.str());
  });
  if (!lacking.empty())
    return makeError("it was compiled for another CPU; this one lacks {0}; "
                     "compile the model on this machine",
                     llvm::join(lacking, ", "));
  return number;
}

static Expected<SavedModel> readModel(const SafetensorsFile &file) {
  StringRef path = file.getPath();
  HIDET_TRY_ASSIGN(unsigned version, withPlace(path, checkContainer(file)));
  HIDET_TRY_ASSIGN(HostTensor encoded, file.read("plan"));
  SavedModel model;
  HIDET_TRY_ASSIGN(model.plan,
                   withPlace(path + ": cannot read the plan",
                             decodePlan(encoded.getBytes(), version)));
  encoded.evict();
  for (unsigned position : splitPhases(model.plan).given) {
    std::string name = getTensorName(position);
    StringRef equal = file.getMetadata(name);
    HIDET_TRY_ASSIGN(HostTensor value, file.read(equal.empty() ? name : equal));
    model.parameters.emplace(model.plan.buffers[position].name,
                             std::move(value));
  }
  return model;
}

Expected<SavedModel> runtime::loadModel(StringRef path) {
  HIDET_TRY_ASSIGN(SafetensorsFile file, SafetensorsFile::open(path));
  return whileUnchanged(file.getMapping().getBuffer(),
                        [&] { return readModel(file); });
}
