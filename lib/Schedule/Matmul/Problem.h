//===- Problem.h - A matmul, as its templates see it ------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_MATMUL_PROBLEM_H
#define HIDET_LIB_SCHEDULE_MATMUL_PROBLEM_H

#include "Schedule/LeadingNorm.h"
#include "Schedule/Matmul/Constants.h"
#include "Task/Transforms/AccessAnalysis.h"

namespace hidet::schedule {

inline constexpr int64_t kLineBytes = 128, kSectorBytes = 32;

/// A or B. Both are addressed alike, by `row` (along M for A, along N for B)
/// and `k`.
struct Operand {
  mlir::Value buffer;
  Expr rows;
  bool isA;
  /// Whether memory runs along K.
  bool isKMajor;

  /// Those of C, but the B of a grouped product has one for the groups.
  llvm::ArrayRef<Expr> getBatch() const {
    return llvm::cast<task::BufferType>(buffer.getType())
        .getShape()
        .drop_back(2);
  }
  Exprs at(llvm::ArrayRef<Expr> batch, const Expr &row, const Expr &k) const {
    Exprs index(batch);
    index.append({isA ? row : k, isA ? k : row});
    return index;
  }
  /// Whether it may be read while earlier kernels still run.
  bool isWeight() const;
};

struct Problem {
  /// With `isAligned`, symbols that decide the alignment of rows are taken to
  /// be multiples of a vector, and `guards` says so.
  Problem(task::MatmulOp op, bool isAligned);

  /// The problem without that assumption, and with it if it makes a difference.
  static llvm::SmallVector<Problem, 2> getVariants(task::MatmulOp op);
  /// Why no matmul template can serve `op`, if none can.
  static std::optional<std::string> findRefusal(task::MatmulOp op);

  /// The widest vector that divides `extent`.
  int64_t getLanes(const Expr &extent) const;
  /// The extent along which an operand is adjacent in memory.
  Expr getWidth(const Operand &operand) const {
    return operand.isKMajor ? k : operand.rows;
  }
  /// The bytes, up to a cache line, that divide a row of that width.
  int64_t getRowAlignment(const Operand &operand) const {
    return multiples.getAlignment(getWidth(operand) * elementBytes, kLineBytes);
  }
  /// The bytes that an element of `operand` takes in memory. They are fewer
  /// than `elementBytes` if its prologue widens it.
  int64_t getStoredBytes(const Operand &operand) const;
  /// Whether tensor cores would take each f32 as two tf32 parts.
  bool isCompensated() const {
    return element.isF32() && mode != graph::MmaMode::Tf32;
  }
  bool allowsTensorCores() const;
  /// For the tiled templates.
  bool allowsFma() const {
    return mode == graph::MmaMode::Simt ||
           (mode == graph::MmaMode::Mma && element.isF32());
  }

  /// What sums are rounded to, which may be f32 where `element` has 16 bits.
  mlir::Type getResultType() const {
    return isPaired ? element
                    : task::MatmulOp(op).getC().getType().getElementType();
  }
  mlir::Type getSumType() const {
    return element.isF64() ? element
                           : mlir::Float32Type::get(element.getContext());
  }
  int64_t getSumBytes() const { return element.isF64() ? 8 : 4; }

  task::MatmulOp op;
  /// Where each group of rows ends, if the product is grouped.
  mlir::TypedValue<task::BufferType> ends;
  Exprs batch;
  Expr m, n, k;
  /// Of A and B.
  mlir::Type element;
  int64_t elementBytes;
  graph::MmaMode mode;
  Operand a, b;
  /// The leading norm, if its rows are those of A.
  task::NormalizeOp norm;
  /// Whether an element of C holds two results. See Pairs.h.
  bool isPaired;
  bool isAligned;
  task::Multiples multiples;
  llvm::SmallVector<Guard, 2> guards;
};

/// The knobs that all matmul templates have.
struct CommonKnobs {
  /// K is cut into this many ranges, which different blocks sum.
  int64_t parts = 1;
  /// Whether those blocks are a cluster and add their sums up themselves.
  int64_t clusterSum = 0;
  /// See `Problem`.
  int64_t aligned = 0;

  KnobFields with(KnobFields own) {
    own.append({{"parts", &parts},
                {"cluster_sum", &clusterSum},
                {"aligned", &aligned}});
    return own;
  }
  bool isValid(const Problem &problem, const Architecture &architecture) const {
    return parts >= 1 && parts <= (problem.ends ? 1 : 256) &&
           (!clusterSum || (parts > 1 && parts <= architecture.clusterBlocks));
  }
};

/// The ways of splitting K that are worth proposing.
llvm::SmallVector<CommonKnobs> getSplits(const Problem &problem,
                                         const Search &search);

/// What the matmul templates have in common: the kinds of tasks they take, and
/// how their knobs travel. `Knobs` has the field `common`.
template <typename Knobs>
class MatmulTemplate : public Template {
protected:
  /// Values for the other knobs. Those that are not valid are dropped.
  virtual llvm::SmallVector<Knobs> getSpace(const Problem &problem,
                                            const CommonKnobs &common,
                                            const Architecture &) const = 0;
  virtual bool isValid(const Problem &problem, const Knobs &knobs,
                       const Architecture &) const = 0;
  virtual Expr getCost(const Problem &problem, const Knobs &knobs,
                       const CostConstants &c) const = 0;
  virtual void addGuards(const Problem &, const Knobs &,
                         llvm::SmallVectorImpl<Guard> &) const {}
  virtual bool computesNorm(const Knobs &) const { return false; }
  virtual void build(const Problem &problem, const Knobs &knobs) const = 0;

private:
  std::optional<std::string>
  propose(task::AnchorOpInterface anchor, const Search &search,
          std::vector<Proposal> &proposals) const final {
    auto op = llvm::dyn_cast<task::MatmulOp>(*anchor);
    if (!op)
      return std::nullopt;
    if (std::optional<std::string> refusal = Problem::findRefusal(op))
      return refusal;
    const CostConstants &constants = CostConstants::get(search);
    for (const Problem &problem : Problem::getVariants(op)) {
      for (const CommonKnobs &common : getSplits(problem, search))
        for (const Knobs &knobs :
             getSpace(problem, common, search.architecture))
          if (isValid(problem, knobs, search.architecture))
            proposals.push_back(makeProposal(problem, knobs, constants));
    }
    return std::nullopt;
  }

  Proposal makeProposal(const Problem &problem, Knobs knobs,
                        const CostConstants &constants) const {
    Proposal proposal{
        writeKnobs(problem.element.getContext(), getName(), knobs.getFields()),
        getCost(problem, knobs, constants), problem.guards};
    if (problem.norm && !computesNorm(knobs))
      proposal.cost = proposal.cost + getOwnKernelTime(problem.norm);
    addGuards(problem, knobs, proposal.guards);
    return proposal;
  }

  mlir::LogicalResult expand(task::AnchorOpInterface anchor,
                             task::ScheduleAttr schedule,
                             const Architecture &architecture) const final {
    Knobs knobs;
    if (mlir::failed(readKnobs(anchor, schedule, knobs.getFields())))
      return mlir::failure();
    auto op = llvm::dyn_cast<task::MatmulOp>(*anchor);
    if (!op || Problem::findRefusal(op) || architecture.isHost())
      return rejectSchedule(anchor, schedule);
    Problem problem(op, knobs.common.aligned);
    if (!knobs.common.isValid(problem, architecture) ||
        !isValid(problem, knobs, architecture))
      return rejectSchedule(anchor, schedule);
    build(problem, knobs);
    return mlir::success();
  }
};

const Template &getWgmmaTemplate();
const Template &getSwappedTemplate();
const Template &getMmaSyncTemplate();
const Template &getSimtTemplate();
const Template &getSkinnyTemplate();

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_MATMUL_PROBLEM_H
