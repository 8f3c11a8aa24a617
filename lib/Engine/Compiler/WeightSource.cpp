//===- WeightSource.cpp - The values of parameters ------------------------===//

#include "Engine/Compiler/WeightSource.h"

#include "HidetDialect/Format/Phases.h"
#include "Import/Replacements.h"
#include "Runtime/RandomTensor.h"
#include "Support/Errors.h"

#include "llvm/Support/xxhash.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

Error WeightSource::open(llvm::StringRef name) {
  path = name;
  return SafetensorsFile::open(name).moveInto(file);
}

std::vector<std::string> WeightSource::findMissing(const Plan &plan) const {
  std::vector<std::string> missing;
  for (unsigned buffer : splitPhases(plan).given)
    if (const std::string &name = plan.buffers[buffer].name;
        !isInFile(name) && !builtIn.contains(name))
      missing.push_back(name);
  return missing;
}

Expected<Weights> WeightSource::collect(const Plan &plan) const {
  Weights weights;
  for (const Buffer &buffer : plan.buffers) {
    if (buffer.kind != Buffer::Kind::Parameter || !isInFile(buffer.name))
      continue;
    HIDET_TRY_ASSIGN(HostTensor value, file->read(buffer.name));
    weights.emplace(buffer.name, std::move(value));
  }
  weights.insert(builtIn.begin(), builtIn.end());
  return weights;
}

Expected<HostTensor> WeightSource::get(const Buffer &buffer) {
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(buffer.type, {}));
  if (!isInFile(buffer.name)) {
    if (auto found = builtIn.find(buffer.name); found != builtIn.end()) {
      kept.insert(buffer.name);
      return found->second;
    }
    // With which transformers are initialized; it keeps activations near 1.
    constexpr double kDeviation = 0.02;
    madeUp.insert(buffer.name);
    return makeNormalTensor(type, llvm::xxh3_64bits(buffer.name), kDeviation);
  }
  HIDET_TRY_ASSIGN(HostTensor stored, file->read(buffer.name));
  if (DType from = stored.getType().getDType(); from != type.getDType())
    conversions[{from, type.getDType()}].insert(buffer.name);
  return readReplacement(*file, buffer.name, type);
}

Expected<HostTensor> WeightSource::operator()(const Buffer &buffer) {
  return withPlace(llvm::Twine("weight '") + buffer.name + "'", get(buffer));
}

void WeightSource::summarize(Report &report) {
  if (std::exchange(isSummarized, true))
    return;
  if (!madeUp.empty())
    report.note("weights that are seeded random: {0}", madeUp.size());
  if (file && !kept.empty())
    report.note("weights that {0} lacks, and that stay the model's own: {1}",
                path, kept.size());
  for (const auto &[types, names] : conversions)
    report.note("weights converted from {0} to {1}: {2}", getName(types.first),
                getName(types.second), names.size());
}
