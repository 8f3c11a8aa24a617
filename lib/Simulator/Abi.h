//===- Abi.h - What a lowered kernel and the simulator agree on -*- C++ -*-===//
//
// For each kernel, an object defines an entry and a `KernelInfo`. Its code
// calls a function of the simulator for each NVVM op and each access to memory,
// and passes global addresses as 64-bit and shared ones as 32-bit integers.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SIMULATOR_ABI_H
#define HIDET_SIMULATOR_ABI_H

#include "HidetDialect/Support/Architecture.h"

#include <cstdint>

namespace hidet::sim {

/// Changes with anything in this file, and with any instruction's signature.
inline constexpr uint64_t kAbiVersion = 1;

/// Follow the name of the kernel.
inline constexpr char kEntrySuffix[] = ".entry";
inline constexpr char kInfoSuffix[] = ".info";
/// Precedes the name of an instruction.
inline constexpr char kInstructionPrefix[] = "hidet.sim.";

/// Runs one thread. Each pointer leads to an argument's value.
using KernelEntry = void (*)(const void *const *arguments);

/// What the driver would read from the PTX. A limit of zero is not declared.
struct KernelInfo {
  uint64_t abiVersion;
  uint64_t arguments;
  uint64_t maxThreads;
  uint64_t requiredThreads;
  uint64_t clusterSize;
  /// Per thread, before any `setmaxnreg`.
  uint64_t registers;
  /// Those that it needs, and that not every GPU has.
  Features features;
};

/// The address of dynamic shared memory, as on an H100.
inline constexpr uint32_t kSharedBase = 1024;

enum class Shuffle : uint32_t { Butterfly, Up, Down, Index };

/// The type of the factors of a tensor core instruction.
enum class Factor : uint32_t { F16, BF16, TF32 };

/// The attributes of a `wgmma`, packed into one argument.
struct WgmmaForm {
  uint32_t n : 9;
  Factor factor : 2;
  uint32_t isAKMajor : 1;
  uint32_t isBKMajor : 1;
  uint32_t accumulates : 1;
  uint32_t hasF16Sums : 1 = 0;
  uint32_t unused : 17 = 0;
};

} // namespace hidet::sim

#endif // HIDET_SIMULATOR_ABI_H
