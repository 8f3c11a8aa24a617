//===- Constants.h - The constants of the matmul costs ----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_CONSTANTS_H
#define HIDET_LIB_SCHEDULE_MATMUL_CONSTANTS_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule {

inline constexpr int64_t kMegabyte = 1'000'000;

/// Constants.def explains each. They are expressions, so that they can be
/// symbols: a cost is then a formula, which a script can fit to measured times.
struct CostConstants {
  static const CostConstants &get(const Search &search);

#define COST_CONSTANT(name, ampere, hopper) Expr name;
#include "Schedule/Matmul/Constants.def"
#undef COST_CONSTANT
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_CONSTANTS_H
