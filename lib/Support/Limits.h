//===- Limits.h - The most that a model may ask for -------------*- C++ -*-===//
//
// Each is far above what real models need. docs/guide/formats.md lists them.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_SUPPORT_LIMITS_H
#define HIDET_SUPPORT_LIMITS_H

#include <cstdint>

namespace hidet::limits {

inline constexpr unsigned kRank = 32;
/// More than any machine addresses, yet sizes in bytes cannot overflow.
inline constexpr uint64_t kElements = uint64_t(1) << 56;
inline constexpr unsigned kOps = 1 << 20;
/// Of all that is read by recursion.
inline constexpr unsigned kNesting = 256;
/// The terms and factors of an expression that is multiplied out.
inline constexpr uint64_t kExpressionSize = 1 << 16;

} // namespace hidet::limits

#endif // HIDET_SUPPORT_LIMITS_H
