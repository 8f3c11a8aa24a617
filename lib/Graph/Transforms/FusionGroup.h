//===- FusionGroup.h - Fusion groups while they grow ------------*- C++ -*-===//
//
// A growing group is *open*: its `hgraph.fusion` has no results yet, and users
// outside refer straight to the values inside. Absorbing an op is then only a
// move. `Grouping::close` makes the IR valid again.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_GRAPH_TRANSFORMS_FUSIONGROUP_H
#define HIDET_LIB_GRAPH_TRANSFORMS_FUSIONGROUP_H

#include "Graph/Transforms/Updates/ReadOrder.h"
#include "HidetDialect/Graph/IR/GraphOps.h"

#include "mlir/IR/PatternMatch.h"

#include <map>

namespace hidet::graph {

/// One way in which a group evaluates a tensor. A group loops over its domain,
/// the shape of the op that it started with, and over each operand of its
/// anchor.
struct Access {
  /// The operand of the anchor whose loop this is in, if any.
  std::optional<unsigned> prologue;
  /// Over the variables of that loop; nothing if it is not one known place.
  std::optional<Exprs> index;
  /// Whether the loop over the domain visits each element exactly once.
  bool isBijective = false;
  /// How many times broadcasts repeat each element.
  Expr repeats = 1;

  bool isSamePlace(const Access &other) const {
    return index && index == other.index && prologue == other.prologue;
  }
};
using Accesses = llvm::SmallVector<Access, 1>;

class Group {
public:
  /// Starts a group with `first`, in its place.
  Group(mlir::RewriterBase &rewriter, mlir::Operation *first);

  FusionOp getOp() const { return op; }
  mlir::Block &getBody() const { return *getOp().getBody(); }
  /// The op that it started with, by which remarks call it.
  mlir::Operation *getFirst() const { return first; }
  bool hasAnchor() const { return mlir::isa<AnchorOpInterface>(first); }
  llvm::ArrayRef<Expr> getDomain() const { return domain; }
  size_t size() const { return accesses.size(); }

  bool contains(mlir::Operation *member) const {
    return member && member->getBlock() == &getBody();
  }
  bool isUsedOutside(mlir::Value value) const;

  /// The places where the group computes `member`.
  const Accesses &getAccesses(mlir::Operation *member) const {
    return accesses.at(member);
  }
  /// The distinct places where the members read `value`.
  Accesses findReads(mlir::Value value) const;
  /// Where `operand` is read if its owner is computed at `access`.
  Access followBackward(mlir::OpOperand &operand, const Access &access) const;
  /// Where the owner of `operand`, a member's result, gets the element that the
  /// member has just computed; nothing unless that is a bijection.
  std::optional<Exprs> followForward(mlir::OpOperand &operand) const;

  void addProducer(mlir::RewriterBase &rewriter, mlir::Operation *producer);
  void addConsumer(mlir::RewriterBase &rewriter, mlir::Operation *consumer,
                   Exprs index);
  /// Takes all members of `later`, which has the same domain.
  void addAll(mlir::RewriterBase &rewriter, Group &later);
  /// Moves `member` out, to just after the group.
  void release(mlir::RewriterBase &rewriter, mlir::Operation *member);
  void close(mlir::RewriterBase &rewriter);

private:
  Access getAnchorRead(mlir::OpOperand &operand) const;

  FusionOp op;
  mlir::Operation *first;
  Exprs domain;
  /// Of the anchor's operands.
  llvm::SmallVector<View, 2> views;
  /// Most groups have a few members, and a `DenseMap` at least 64 buckets.
  std::map<mlir::Operation *, Accesses> accesses;
};

/// The open groups of a block, and the order of its ops.
///
/// Order stands in for a search of the graph: two ops can become one without a
/// cycle if either can move next to the other. It is kept here because a block
/// renumbers all its ops after each move, which would take quadratic time.
class Grouping {
public:
  /// Which of the two moves when a group takes an op that comes after it.
  enum class Move : uint8_t { LaterUp, GroupDown };

  explicit Grouping(mlir::Block &block)
      : block(block), deadlines(moveReadsBeforeUpdates(block)) {
    renumber();
  }
  void renumber();

  /// The open group that holds `op`, if any.
  Group *getGroup(mlir::Operation *op) const;
  /// Of `op`, or of the op in the block that holds it.
  int64_t getPosition(mlir::Operation *op) const;
  mlir::Operation *getFirstUser(mlir::Operation *op) const;
  /// The open groups among those of `ops`, each once, in the block's order.
  template <typename Range>
  llvm::SmallVector<Group *> getGroups(Range &&ops) const {
    llvm::SmallVector<Group *> found;
    for (mlir::Operation *op : ops)
      if (Group *group = getGroup(op))
        found.push_back(group);
    return sortAndUnique(std::move(found));
  }

  /// Whether `op`, if it stood at `place`, would still come before the update
  /// of a tensor that it reads.
  bool isInTime(mlir::Operation *op, mlir::Operation *place) const;
  void noteCopy(mlir::Operation *copy, mlir::Operation *original) {
    deadlines[copy] = deadlines.lookup(original);
  }

  /// `later` is an op of the block, which may be that of another group.
  std::optional<Move> findMove(const Group &group,
                               mlir::Operation *later) const;
  void applyMove(mlir::RewriterBase &rewriter, Move move, Group &group,
                 mlir::Operation *later);
  /// Moves `op` down to just before its first user.
  void sink(mlir::RewriterBase &rewriter, mlir::Operation *op);

  void open(mlir::RewriterBase &rewriter, mlir::Operation *first);
  void merge(mlir::RewriterBase &rewriter, Group &group, Group &later);
  void close(mlir::RewriterBase &rewriter);

private:
  llvm::SmallVector<Group *>
  sortAndUnique(llvm::SmallVector<Group *> found) const;

  mlir::Block &block;
  Deadlines deadlines;
  llvm::DenseMap<mlir::Operation *, int64_t> positions;
  /// By their `hgraph.fusion`.
  llvm::DenseMap<mlir::Operation *, std::unique_ptr<Group>> groups;
};

} // namespace hidet::graph

#endif // HIDET_LIB_GRAPH_TRANSFORMS_FUSIONGROUP_H
