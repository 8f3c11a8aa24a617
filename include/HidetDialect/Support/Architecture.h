//===- Architecture.h - What the compiler knows of each target --*- C++ -*-===//
//
// A target is a set of features and some limits. Code asks for the feature or
// the limit that it needs, and not which target it has. So a new GPU is a new
// row of the table in Architecture.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SUPPORT_ARCHITECTURE_H
#define HIDETDIALECT_SUPPORT_ARCHITECTURE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <bit>
#include <optional>
#include <string>

namespace hidet {

/// The simulator's objects hold these numbers, so new ones go at the end.
enum class Feature : uint8_t {
  /// Asynchronous products of a warpgroup.
  Wgmma,
  /// Copies of whole tiles, and the barriers that count their bytes.
  Tma,
  /// Blocks that run together, and read each other's shared memory.
  Clusters,
  /// Programmatic dependent launch.
  EarlyStart,
  /// Warpgroups that hand registers to each other.
  SetMaxRegisters,
  StoreMatrix,
  /// One instruction that rounds to the nearest even tf32.
  EvenTf32,
  /// Blocks of several threads, which wait for each other.
  Threads,
  CopyAsync,
  MmaSync,
  /// An `mma.sync` of f64 with 16 rows, and not only with 8.
  TallF64Mma,
};

/// For messages.
llvm::StringRef getFeatureName(Feature feature);

class Features {
public:
  constexpr Features() = default;
  constexpr Features(Feature feature)
      : bits(uint64_t(1) << unsigned(feature)) {}
  constexpr Features(std::initializer_list<Features> sets) {
    for (Features set : sets)
      *this |= set;
  }

  constexpr Features &operator|=(Features other) {
    bits |= other.bits;
    return *this;
  }

  /// The first of `needed` that is not among these.
  constexpr std::optional<Feature> findMissing(Features needed) const {
    uint64_t missing = needed.bits & ~bits;
    return missing ? std::optional(Feature(std::countr_zero(missing)))
                   : std::nullopt;
  }

private:
  uint64_t bits = 0;
};

struct Architecture {
  llvm::StringLiteral name;
  /// The compute capabilities, such as 86, of the GPUs that run its code; 0 for
  /// the host.
  unsigned firstCapability = 0, lastCapability = 0;
  /// The oldest PTX version that has all we emit, as an LLVM feature.
  llvm::StringLiteral ptxFeature = "";
  Features features = {};
  /// The most shared memory that a block can have. On the host it is stack.
  int64_t sharedBytes;
  /// The most blocks that a cluster can have.
  int64_t clusterBlocks = 1;
  /// Of a common device, for ranking schedules before the device is known.
  int64_t typicalProcessors;

  bool isHost() const { return lastCapability == 0; }
  bool has(Features needed) const { return !features.findMissing(needed); }
  bool runsOn(unsigned capability) const {
    return !isHost() && firstCapability <= capability &&
           capability <= lastCapability;
  }
};

/// The GPUs' targets, from the oldest, and then the host.
llvm::ArrayRef<Architecture> getArchitectures();

/// Null if there is none of that name.
const Architecture *findArchitecture(llvm::StringRef name);

/// Of the targets that a GPU runs, the one that uses the most of its shared
/// memory without exceeding it, and of those the newest. Null if it runs none.
const Architecture *findBestArchitecture(unsigned capability,
                                         int64_t sharedBytes);

/// `sm_80, sm_86, sm_89, sm_90a or cpu`
std::string listTargets(bool withHost);

} // namespace hidet

#endif // HIDETDIALECT_SUPPORT_ARCHITECTURE_H
