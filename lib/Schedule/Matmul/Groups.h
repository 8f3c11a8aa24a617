//===- Groups.h - The rows of the tiles of a grouped product ----*- C++ -*-===//
//
// Each group is cut into *strips* of rows, as high as a tile. Only the device
// knows how many there are, so a small kernel lists them in a table before the
// product starts, and the product's grid is an upper bound. With the ends 5, 5
// and 8, and a height of 4:
//
//   strip   group   row   end
//     0       0      0     5
//     1       0      4     5
//     2       2      5     8
//
// Whatever the ends are, each row is in exactly one strip.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_GROUPS_H
#define HIDET_LIB_SCHEDULE_MATMUL_GROUPS_H

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "Schedule/Matmul/Problem.h"

namespace hidet::schedule {

class StripTable {
public:
  struct Strip {
    Expr group, row;
    /// The row after the last of its group.
    Expr end;
  };

  /// The most strips of `height` rows that any ends can give.
  static Expr getMost(const Problem &problem, int64_t height);
  /// How many they are if rows fall into groups at random.
  static Expr getLikely(const Problem &problem, int64_t height);

  /// Builds the kernel that fills the table. Its one block has a warp, or on a
  /// CPU one thread.
  StripTable(const Problem &problem, int64_t height, int64_t threads);

  Expr loadCount(KernelBuilder &b) const;
  /// `number` is less than the count.
  Strip load(KernelBuilder &b, const Expr &number) const;

private:
  /// The count, and then the three numbers of each strip.
  mlir::Value table;
};

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_GROUPS_H
