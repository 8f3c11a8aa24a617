//===- Architecture.cpp - The table of targets ----------------------------===//

#include "HidetDialect/Support/Architecture.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <climits>

using namespace hidet;
using llvm::StringRef;

constexpr Features kAmpere = {Feature::Threads, Feature::CopyAsync,
                              Feature::MmaSync};
constexpr Features kHopper = {kAmpere,
                              Feature::Wgmma,
                              Feature::Tma,
                              Feature::Clusters,
                              Feature::EarlyStart,
                              Feature::SetMaxRegisters,
                              Feature::StoreMatrix,
                              Feature::EvenTf32,
                              Feature::TallF64Mma};

/// The driver compiles PTX for later GPUs too, unless its target ends in `a`.
constexpr unsigned kAllLater = UINT_MAX;

constexpr Architecture kArchitectures[] = {
    {.name = "sm_80",
     .firstCapability = 80,
     .lastCapability = kAllLater,
     .ptxFeature = "+ptx78",
     .features = kAmpere,
     .sharedBytes = 163 << 10,
     .typicalProcessors = 108},
    {.name = "sm_86",
     .firstCapability = 86,
     .lastCapability = kAllLater,
     .ptxFeature = "+ptx78",
     .features = kAmpere,
     .sharedBytes = 99 << 10,
     .typicalProcessors = 82},
    {.name = "sm_89",
     .firstCapability = 89,
     .lastCapability = kAllLater,
     .ptxFeature = "+ptx78",
     .features = kAmpere,
     .sharedBytes = 99 << 10,
     .typicalProcessors = 128},
    {.name = "sm_90a",
     .firstCapability = 90,
     .lastCapability = 90,
     .ptxFeature = "+ptx84",
     .features = kHopper,
     .sharedBytes = 227 << 10,
     .clusterBlocks = 8,
     .typicalProcessors = 132},
    {.name = "cpu", .sharedBytes = 1 << 20, .typicalProcessors = 8},
};

StringRef hidet::getFeatureName(Feature feature) {
  switch (feature) {
  case Feature::Wgmma:
    return "wgmma";
  case Feature::Tma:
    return "TMA";
  case Feature::Clusters:
    return "clusters";
  case Feature::EarlyStart:
    return "early starts";
  case Feature::SetMaxRegisters:
    return "setmaxnreg";
  case Feature::StoreMatrix:
    return "stmatrix";
  case Feature::EvenTf32:
    return "cvt.rn.tf32";
  case Feature::Threads:
    return "threads";
  case Feature::CopyAsync:
    return "cp.async";
  case Feature::MmaSync:
    return "mma.sync";
  case Feature::TallF64Mma:
    return "mma.sync of f64 with 16 rows";
  }
  return "a feature of a later release";
}

llvm::ArrayRef<Architecture> hidet::getArchitectures() {
  return kArchitectures;
}

const Architecture *hidet::findArchitecture(StringRef name) {
  for (const Architecture &architecture : kArchitectures)
    if (architecture.name == name)
      return &architecture;
  return nullptr;
}

const Architecture *hidet::findBestArchitecture(unsigned capability,
                                                int64_t sharedBytes) {
  auto rank = [&](const Architecture &target) {
    return std::tuple(target.sharedBytes <= sharedBytes,
                      -std::abs(sharedBytes - target.sharedBytes),
                      target.firstCapability);
  };
  const Architecture *best = nullptr;
  for (const Architecture &target : kArchitectures)
    if (target.runsOn(capability) && (!best || rank(*best) < rank(target)))
      best = &target;
  return best;
}

std::string hidet::listTargets(bool withHost) {
  llvm::SmallVector<StringRef> names;
  for (const Architecture &target : kArchitectures)
    if (withHost || !target.isHost())
      names.push_back(target.name);
  StringRef last = names.pop_back_val();
  return llvm::join(names, ", ") + " or " + last.str();
}
