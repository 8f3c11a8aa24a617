//===- Keys.h - What a sort compares ----------------------------*- C++ -*-===//
//
// An element's *rank* is an unsigned integer of its size, which is less if the
// element is to come sooner. Its *key* is the rank with the position below it.
// No two keys of a line are equal, so any way to sort them is stable, and the
// result is their low bits.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_SCHEDULE_ORDER_KEYS_H
#define HIDET_LIB_SCHEDULE_ORDER_KEYS_H

#include "HidetDialect/Task/IR/OrderOps.h"
#include "Schedule/Order/Counting.h"

namespace hidet::schedule::order {

/// One word of 32 or 64 bits; or one of 64, and then the position.
using Key = llvm::SmallVector<Scalar, 2>;

inline constexpr int64_t kDigitBits = 8, kDigits = 1 << kDigitBits;

/// Keys in memory.
struct List {
  /// A buffer `[lines, length]` for each word. With none, the list is the
  /// anchor's input when it is read, and its output when it is written.
  llvm::SmallVector<mlir::Value, 2> words;
  Expr length;
};

class Keys {
public:
  /// No line is longer than `limit`, where that is not 0.
  explicit Keys(task::SortOp op, int64_t limit = 0);

  /// The digits of a rank.
  int64_t getPasses() const { return rankBits / kDigitBits; }
  int64_t getBytes() const;

  List getInput() const { return {{}, length}; }
  List getOutput() const { return {{}, count}; }
  List addList(const Expr &size) const;
  /// Shared memory for each word.
  KernelBuilder::Values allocate(CountingBuilder &b,
                                 llvm::ArrayRef<int64_t> shape) const;

  Key load(CountingBuilder &b, const List &list, const Expr &line,
           const Expr &at) const;
  void store(CountingBuilder &b, const Key &key, const List &list,
             const Expr &line, const Expr &at) const;

  /// A key that no other comes after.
  Key getLast(CountingBuilder &b) const;
  /// The rank, without its `dropped` lowest digits.
  Scalar getRank(const Key &key, int64_t dropped = 0) const;
  /// A count. The pass 0 has the lowest digit.
  Scalar getDigit(CountingBuilder &b, const Key &key, int64_t pass) const;

  task::SortOp op;
  Expr lines, length, count;

private:
  Scalar makeRank(CountingBuilder &b, const Scalar &element) const;

  int64_t rankBits;
  llvm::SmallVector<int64_t, 2> widths;
};

Scalar isLess(const Key &x, const Key &y);
Key selectKey(const Scalar &condition, const Key &x, const Key &y);
Key readKey(CountingBuilder &b, mlir::ValueRange words,
            llvm::ArrayRef<Expr> index);
void writeKey(CountingBuilder &b, const Key &key, mlir::ValueRange words,
              llvm::ArrayRef<Expr> index);

} // namespace hidet::schedule::order

#endif // HIDET_LIB_SCHEDULE_ORDER_KEYS_H
