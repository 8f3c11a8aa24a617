//===- KernelBuilder.h - Write a kernel like its algorithm ------*- C++ -*-===//

#ifndef HIDETDIALECT_SCHEDULE_KERNELBUILDER_H
#define HIDETDIALECT_SCHEDULE_KERNELBUILDER_H

#include "HidetDialect/Task/IR/IndexScope.h"
#include "HidetDialect/Task/IR/TileOps.h"

namespace hidet::schedule {

inline constexpr int64_t kWarpThreads = 32;
inline constexpr int64_t kWarpgroupThreads = 128;
/// The most that one thread accesses with one instruction.
inline constexpr int64_t kVectorBytes = 16;

struct Grid {
  Expr blocks;
  int64_t threads;
  int64_t cluster = 1;
  /// How many blocks a multiprocessor's registers must hold at once.
  int64_t blocksPerProcessor = 1;
};

/// Creates an `htask.kernel` before an op, and builds its body. Indices are
/// `Expr`s, and control flow takes its bodies as functions:
///
///   b.forEach(repeat({4}) * spatial({128}), b.getThread(), [&](Exprs at) {
///     Expr i = b.getBlock() * 512 + at[0];
///     b.when(b.less(i, size), [&] { b.store(b.load(from, {i}), to, {i}); });
///   });
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Body = llvm::function_ref<void()>;
  using Values = llvm::SmallVector<mlir::Value>;

  KernelBuilder(mlir::Operation *before, const Grid &grid);
  /// Adds to a kernel, before an op of its body.
  explicit KernelBuilder(mlir::Operation *before)
      : ImplicitLocOpBuilder(before->getLoc(), before),
        kernel(before->getParentOfType<task::KernelOp>()) {}

  Expr getBlock() { return scope.getExpr(kernel.getBlockId()); }
  Expr getThread() { return scope.getExpr(kernel.getThreadId()); }
  task::IndexScope &getScope() { return scope; }

  /// The value of an index, of type `index`.
  mlir::Value getValue(const Expr &expr) {
    return scope.materialize(*this, getLoc(), expr);
  }
  /// Computes here, once, an index that is known not to be negative. Use it on
  /// remainders and differences: dividing them is otherwise slower.
  Expr let(const Expr &expr) { return scope.getExpr(getValue(expr)); }
  Exprs let(llvm::ArrayRef<Expr> exprs);
  /// The same for an index that is equal across a warp. ptxas can then keep it,
  /// and what follows from it, in uniform registers.
  Expr letUniform(const Expr &expr);

  /// Conditions are constants where they can be decided now.
  mlir::Value getBool(bool value);
  mlir::Value less(const Expr &lhs, const Expr &rhs);
  mlir::Value equal(const Expr &lhs, const Expr &rhs);
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);
  /// `index < extent`, for an index within the tiles that cover `extent`.
  mlir::Value isInside(const Expr &index, const Expr &extent, int64_t tile);

  void when(mlir::Value condition, Body then, Body otherwise = {});
  /// What `then` gives if the condition holds, else `otherwise`.
  mlir::Value getIf(mlir::Value condition,
                    llvm::function_ref<mlir::Value()> then,
                    mlir::Value otherwise);
  /// Loops from 0 to `count`.
  void loop(const Expr &count, llvm::function_ref<void(Expr)> body);
  Values loop(const Expr &count, mlir::ValueRange initial,
              llvm::function_ref<Values(Expr, mlir::ValueRange)> body);
  void forEach(const task::Mapping &mapping, const Expr &worker,
               llvm::function_ref<void(Exprs)> body);

  /// Loads a scalar, or with `lanes`, a vector whose index uses `Expr::lane()`.
  mlir::Value load(mlir::Value source, llvm::ArrayRef<Expr> index,
                   std::optional<int64_t> lanes = std::nullopt) {
    return scope.load(*this, getLoc(), source, index, lanes);
  }
  void store(mlir::Value value, mlir::Value target,
             llvm::ArrayRef<Expr> index) {
    scope.store(*this, getLoc(), value, target, index);
  }
  /// Rounds or extends floats, scalars and vectors alike.
  mlir::Value convert(mlir::Value value, mlir::Type elementType);

  /// Shared memory, swizzled in panels of `swizzleBytes` unless that is 0.
  mlir::Value allocate(llvm::ArrayRef<int64_t> shape, mlir::Type elementType,
                       int64_t swizzleBytes = 0);
  void sync(task::Scope threads, bool isRelaxed = false) {
    task::SyncOp::create(*this, threads, isRelaxed);
  }

  /// The corner of a tile in shared memory, and whether K is its last dim.
  struct SharedTile {
    mlir::Value memory;
    Exprs index;
    bool isKMajor;
  };
  /// Adds the product of two tiles to the fragment `sums`.
  mlir::Value multiply(task::Atom atom, const SharedTile &a,
                       const SharedTile &b, mlir::Value sums, int64_t depth,
                       bool isCompensated = false);
  /// The same for an `a` in registers, and a `b` with K as its rows.
  mlir::Value multiply(task::Atom atom, mlir::Value a, const SharedTile &b,
                       mlir::Value sums, bool isCompensated = false);

  /// Builds `body` into `region`, as a new block that takes `count` indices.
  void fill(mlir::Region &region, unsigned count,
            llvm::function_ref<void(Exprs)> body);

private:
  task::KernelOp kernel;
  task::IndexScope scope;
};

} // namespace hidet::schedule

#endif // HIDETDIALECT_SCHEDULE_KERNELBUILDER_H
