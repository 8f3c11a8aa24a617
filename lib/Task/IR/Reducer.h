//===- Reducer.h - The arithmetic of reductions -----------------*- C++ -*-===//
//
// A reducer says what an anchor computes along a line, and a schedule says who
// holds which elements. They meet in two places:
//
//  - The reducer *summarizes* a `Run` of elements into a state, by folding it
//    once or twice. For a softmax that is the maximum, and then the sum of
//    exponentials relative to it. A run may be a loop over a whole line, the
//    registers of one thread, or those of many.
//  - States form a monoid, so a schedule may cut a line into any runs.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_TASK_IR_REDUCER_H
#define HIDET_LIB_TASK_IR_REDUCER_H

#include "HidetDialect/Graph/IR/Scalar.h"
#include "HidetDialect/Task/IR/IndexScope.h"
#include "HidetDialect/Task/IR/ReductionOps.h"

namespace hidet::task {

using graph::Scalar;
/// Each scalar has 32 or 64 bits.
using State = llvm::SmallVector<Scalar, 4>;

struct Monoid {
  State identity;
  /// Associative and commutative, but for rounding.
  std::function<State(const State &, const State &)> combine;
};

/// Some elements of one line, perhaps none.
class Run {
public:
  using Term =
      llvm::function_ref<State(mlir::Value element, const Expr &position)>;
  virtual ~Run() = default;
  virtual State fold(const Monoid &monoid, Term term) = 0;
  /// The number of elements, in the type of `like`.
  virtual Scalar count(const Scalar &like) = 0;
};

/// Builds at the position that its builder has when a method is called.
class Reducer {
public:
  /// Floats are computed in `accumulator`, or in f64 if they are f64.
  static std::unique_ptr<Reducer> create(LineOpInterface anchor,
                                         mlir::ImplicitLocOpBuilder &builder,
                                         IndexScope &scope,
                                         mlir::FloatType accumulator);
  struct Setting {
    mlir::ImplicitLocOpBuilder &builder;
    IndexScope &scope;
    /// Of the input, of the arithmetic and of the output.
    mlir::Type inputType, type, outputType;
    /// Of a line.
    Expr length;
  };
  explicit Reducer(Setting setting) : setting(std::move(setting)) {}
  virtual ~Reducer() = default;

  virtual Monoid getMonoid() = 0;
  virtual State summarize(Run &run) = 0;
  /// Turns the state of a whole line into the result of a reduction, or into
  /// what `normalize` needs.
  virtual State conclude(const State &state) { return state; }
  /// `affine` holds the element's scale and bias, as far as the anchor has any.
  Scalar normalize(const State &conclusion, mlir::Value element,
                   mlir::ValueRange affine);

  /// An element of the input, in the type of the arithmetic.
  Scalar read(mlir::Value element) const;
  /// A result, in the type of the output.
  mlir::Value round(const Scalar &result) const;
  /// An index, in the type of `like`.
  Scalar convert(const Expr &index, const Scalar &like) const;
  /// `values`, with the signedness that the scalars of `like` have.
  State restore(mlir::ValueRange values, const State &like) const;

protected:
  virtual Scalar map(const State &conclusion, Scalar element) {
    return element;
  }
  Scalar constant(double number) const;
  Scalar getLength() const { return convert(setting.length, constant(0)); }
  /// The least or the greatest that an element can be.
  Scalar getLimit(bool isGreatest) const;
  Monoid getSums(size_t count = 1) const;

  Setting setting;
};

/// Whether each result combines the elements of its line up to it; and whether
/// it leaves out its own.
bool isScan(mlir::Operation *anchor);
bool isExclusiveScan(mlir::Operation *anchor);

llvm::SmallVector<mlir::Value> getValues(const State &state);
State selectState(const Scalar &condition, const State &a, const State &b);

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_REDUCER_H
