//===- Team.h - Threads that share a line -----------------------*- C++ -*-===//
//
// The members of a team exchange states by shuffles within a warp, and through
// shared memory between warps. The order of all arithmetic is fixed, so results
// are the same bits on every run. All threads of the block must take part.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_REDUCTION_TEAM_H
#define HIDET_LIB_SCHEDULE_REDUCTION_TEAM_H

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "Task/IR/Reducer.h"

namespace hidet::schedule {

/// One state for each line that a thread works on.
using States = llvm::SmallVector<task::State, 1>;

class Team {
public:
  /// The numbers of the `members` are `stride` apart, in a block of `threads`.
  /// All are powers of two, and the stride is at most a warp.
  Team(KernelBuilder &b, const task::Reducer &reducer, int64_t members,
       int64_t stride, int64_t threads);

  /// Gives each member the combination of all members' states. Not for loops.
  States reduce(const task::Monoid &monoid, States states);

  struct Scanned {
    /// The combination over the earlier members, and over all.
    States before, total;
  };
  Scanned scan(const task::Monoid &monoid, States states);

private:
  task::State exchange(const task::State &state, int64_t distance);
  void reduceInWarp(const task::Monoid &monoid, States &states, int64_t count);
  /// Shares states that are equal within each warp, and waits for the others'.
  KernelBuilder::Values publish(const States &states);
  task::State fetch(mlir::ValueRange board, int64_t line, const Expr &warp,
                    const task::State &like);

  KernelBuilder &b;
  const task::Reducer &reducer;
  int64_t stride, threads;
  /// The team is `warps` times `membersPerWarp`.
  int64_t membersPerWarp, warps;
};

/// The value of the thread whose number differs by the bit `mask`.
mlir::Value shuffle(KernelBuilder &b, mlir::Value value, int64_t mask);
mlir::Value shuffle(KernelBuilder &b, mlir::Value value, mlir::Value mask);

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_REDUCTION_TEAM_H
