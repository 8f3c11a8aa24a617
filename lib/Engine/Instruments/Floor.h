//===- Floor.h - The least time that a step could take ----------*- C++ -*-===//

#ifndef HIDET_LIB_ENGINE_INSTRUMENTS_FLOOR_H
#define HIDET_LIB_ENGINE_INSTRUMENTS_FLOOR_H

#include "HidetDialect/Runtime/Program.h"

namespace hidet::engine {

/// What a device can do in a microsecond. A rate that is not known is 0.
struct Rates {
  /// Times a copy that does not fit the device's cache, if there is room.
  static llvm::Expected<Rates> measure(runtime::Device &device);

  /// In microseconds: the longer of the step's arithmetic on tensor cores, and
  /// of the traffic that no schedule can avoid.
  double getFloor(const runtime::BoundStep &step,
                  const Bindings &bindings) const;

  /// On 16-bit floats.
  double operations = 0;
  /// Those read and those written.
  double bytes = 0;
};

} // namespace hidet::engine

#endif // HIDET_LIB_ENGINE_INSTRUMENTS_FLOOR_H
