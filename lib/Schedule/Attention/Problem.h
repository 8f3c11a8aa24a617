//===- Problem.h - Attention, as its templates see it -----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_PROBLEM_H
#define HIDET_LIB_SCHEDULE_ATTENTION_PROBLEM_H

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Schedule/Template.h"
#include "Task/IR/AttentionScores.h"

namespace hidet::schedule::attention {

/// A mask, or an input of the region that changes the scores.
struct ScoreOperand {
  ScoreOperand(mlir::Value buffer, bool isMask);

  /// For costs: the cycles in which threads load `area` elements of it.
  int64_t getLoadCycles(int64_t area) const;

  mlir::Value buffer;
  mlir::Type element;
  /// The shape of the scores, but 1 where all elements along a dim are one.
  Exprs shape;
  bool isMask;
  /// Whether a tile of it reads a whole tile from memory, and not just a row or
  /// a column.
  bool isMatrix;
};

struct Problem {
  explicit Problem(task::AttentionOp op);

  /// Why no template can serve `op`, if none can.
  static std::optional<std::string> findRefusal(task::AttentionOp op);

  /// The widest vector that divides `extent`.
  int64_t getLanes(int64_t extent) const {
    return std::gcd(extent, kVectorBytes / elementBytes);
  }
  /// For costs: the keys that `rows` adjacent queries see on average. A cache
  /// is taken to be a quarter full, and a sequence in pages to hold 1,024 keys.
  Expr getMeanKeys(int64_t rows) const;
  /// Of a paged cache: the queries beyond one for each sequence.
  Expr getSpareQueries() const { return max(dims.queries - sequences, 0); }
  /// Candidates are kept for sizes at which all symbols are equal, which for a
  /// paged cache are steps of decoding. This makes the cheapest of `proposals`
  /// for other steps essential, and no others.
  void keepForTypicalSteps(llvm::MutableArrayRef<Proposal> proposals,
                           const Architecture &architecture) const;
  /// The shape to which all masks broadcast.
  Exprs getMaskShape() const;

  mutable task::AttentionOp op;
  graph::AttentionDims dims;
  graph::MaskRoles roles;
  /// One for each of `roles.all`.
  llvm::SmallVector<ScoreOperand, 2> operands;
  int64_t depth, width;
  /// The tiles that lie side by side in a row of values. Each computes all
  /// scores itself.
  int64_t slices;
  /// The depth and a slice's width, rounded up to what tensor cores take.
  int64_t paddedDepth, paddedWidth;
  mlir::Type element;
  int64_t elementBytes;
  bool isCausal, hasCache, isPaged, usesTensorCores, isCompensated;
  /// The rows of a page and the window, or 0.
  int64_t page = 0, window = 0;
  /// How many sequences there are, and the length of the operand `key`.
  Expr sequences, newRows;
};

/// What the templates of attention have in common.
template <typename Knobs>
class AttentionTemplate : public Template {
protected:
  virtual Problem describe(task::AttentionOp op) const { return Problem(op); }
  /// Those that are not valid are dropped.
  virtual llvm::SmallVector<Knobs> getSpace(const Problem &problem,
                                            const Architecture &) const = 0;
  virtual bool isValid(const Problem &problem, const Knobs &knobs,
                       const Architecture &) const = 0;
  virtual Expr getCost(const Problem &problem, const Knobs &knobs) const = 0;
  virtual void addGuards(const Problem &problem, const Knobs &,
                         llvm::SmallVectorImpl<Guard> &guards) const {
    if (!problem.isPaged && !problem.dims.keys.getConstant())
      guards.push_back({problem.dims.keys, task::Relation::AtLeast, 1});
  }
  virtual void build(const Problem &problem, const Knobs &knobs,
                     const Architecture &) const = 0;

  Proposal makeProposal(const Problem &problem, Knobs knobs) const {
    return {
        writeKnobs(problem.element.getContext(), getName(), knobs.getFields()),
        getCost(problem, knobs)};
  }

private:
  std::optional<std::string>
  propose(task::AnchorOpInterface anchor, const Search &search,
          std::vector<Proposal> &proposals) const final {
    auto op = llvm::dyn_cast<task::AttentionOp>(*anchor);
    if (!op)
      return std::nullopt;
    if (std::optional<std::string> refusal = Problem::findRefusal(op))
      return refusal;
    Problem problem = describe(op);
    for (const Knobs &knobs : getSpace(problem, search.architecture)) {
      if (!isValid(problem, knobs, search.architecture))
        continue;
      proposals.push_back(makeProposal(problem, knobs));
      addGuards(problem, knobs, proposals.back().guards);
    }
    if (problem.isPaged)
      problem.keepForTypicalSteps(proposals, search.architecture);
    return std::nullopt;
  }

  mlir::LogicalResult expand(task::AnchorOpInterface anchor,
                             task::ScheduleAttr schedule,
                             const Architecture &architecture) const final {
    Knobs knobs;
    if (mlir::failed(readKnobs(anchor, schedule, knobs.getFields())))
      return mlir::failure();
    auto op = llvm::dyn_cast<task::AttentionOp>(*anchor);
    if (!op || Problem::findRefusal(op) ||
        isForHost() != architecture.isHost() ||
        !isValid(describe(op), knobs, architecture))
      return rejectSchedule(anchor, schedule);
    build(describe(op), knobs, architecture);
    return mlir::success();
  }
};

const Template &getWgmmaTemplate();
const Template &getMmaSyncTemplate();
const Template &getDecodeTemplate();
const Template &getStreamTemplate();
const Template &getHostTemplate();

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_PROBLEM_H
