//===- RandomTensor.h - Seeded data for tests and timing --------*- C++ -*-===//
//
// An element depends only on the seed and its position, so the number of
// threads makes no difference.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_RANDOMTENSOR_H
#define HIDET_RUNTIME_RANDOMTENSOR_H

#include "HidetDialect/Format/Tensor.h"

namespace hidet::runtime {

/// Floats are normal with mean 0; elements of other types are 0.
llvm::Expected<HostTensor>
makeNormalTensor(const StaticType &type, uint64_t seed, double deviation = 1);

/// Floats are multiples of 1/8 from -1 to 1. Every float type holds them, and
/// f32 holds sums of their products exactly, whatever the order. Integers are 0
/// to 7, but a vector of wide ones counts down to 0: it may name places to
/// write, as the selection of a cache does, and those must differ.
llvm::Expected<HostTensor> makeDyadicTensor(const StaticType &type,
                                            uint64_t seed);

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_RANDOMTENSOR_H
