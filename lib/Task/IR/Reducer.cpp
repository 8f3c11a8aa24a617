//===- Reducer.cpp - The arithmetic of reductions -------------------------===//

#include "Task/IR/Reducer.h"
#include "Graph/IR/Formulas.h"
#include "HidetDialect/Task/IR/OrderOps.h"

#include <numbers>

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
using graph::ReduceKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

//===----------------------------------------------------------------------===//
// What all reducers share
//===----------------------------------------------------------------------===//

SmallVector<Value> task::getValues(const State &state) {
  return llvm::map_to_vector(state, std::mem_fn(&Scalar::getValue));
}

State task::selectState(const Scalar &condition, const State &a,
                        const State &b) {
  State result;
  for (auto [x, y] : llvm::zip_equal(a, b))
    result.push_back(select(condition, x, y));
  return result;
}

static Type getElementType(const Scalar &scalar) {
  Type type = scalar.getValue().getType();
  return scalar.isUnsigned()
             ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth(),
                                IntegerType::Unsigned)
             : type;
}

State Reducer::restore(ValueRange values, const State &like) const {
  State state;
  for (auto [value, scalar] : llvm::zip_equal(values, like))
    state.emplace_back(setting.builder, value, getElementType(scalar));
  return state;
}

Scalar Reducer::read(Value element) const {
  return Scalar(setting.builder, element, setting.inputType)
      .castTo(setting.type);
}

Value Reducer::round(const Scalar &result) const {
  return result.castTo(setting.outputType).getValue();
}

Scalar Reducer::convert(const Expr &index, const Scalar &like) const {
  if (std::optional<int64_t> known = index.getConstant())
    return like.constant(double(*known));
  ImplicitLocOpBuilder &b = setting.builder;
  Value wide = arith::IndexCastOp::create(
      b, b.getI64Type(), setting.scope.materialize(b, b.getLoc(), index));
  return Scalar(b, wide, wide.getType()).castTo(getElementType(like));
}

Scalar Reducer::constant(double number) const {
  return Scalar(setting.builder, {}, setting.type).constant(number);
}

Scalar Reducer::getLimit(bool isGreatest) const {
  Type type = setting.inputType;
  if (type.isFloat())
    return constant(isGreatest ? kInfinity : -kInfinity);
  unsigned width = type.getIntOrFloatBitWidth();
  bool isUnsigned = constant(0).isUnsigned();
  APInt bits = isGreatest ? APSInt::getMaxValue(width, isUnsigned)
                          : APSInt::getMinValue(width, isUnsigned);
  return read(arith::ConstantOp::create(
      setting.builder, IntegerAttr::get(graph::getScalarType(type), bits)));
}

Monoid Reducer::getSums(size_t count) const {
  return {State(count, constant(0)), [](const State &a, const State &b) {
            State sums;
            for (auto [x, y] : llvm::zip_equal(a, b))
              sums.push_back(x + y);
            return sums;
          }};
}

Scalar Reducer::normalize(const State &conclusion, Value element,
                          ValueRange affine) {
  auto get = [&](size_t i) {
    return Scalar(setting.builder, affine[i], affine[i].getType())
        .castTo(setting.type);
  };
  Scalar result = map(conclusion, read(element));
  if (affine.empty())
    return result;
  Scalar scale = get(0);
  return affine.size() == 1 ? result * scale : fma(result, scale, get(1));
}

namespace {

//===----------------------------------------------------------------------===//
// One fold
//===----------------------------------------------------------------------===//

/// A reducer whose state is one fold of the elements as they are.
struct Fold : Reducer {
  using Reducer::Reducer;
  State summarize(Run &run) override {
    return run.fold(getMonoid(), [&](Value element, const Expr &) {
      return State{read(element)};
    });
  }
};

struct Sum : Fold {
  using Fold::Fold;
  Monoid getMonoid() override { return getSums(); }
};

struct Mean : Sum {
  using Sum::Sum;
  State conclude(const State &sum) override { return {sum[0] / getLength()}; }
};

struct Product : Fold {
  using Fold::Fold;
  Monoid getMonoid() override {
    return {{constant(1)},
            [](const State &a, const State &b) { return State{a[0] * b[0]}; }};
  }
};

struct Extremum : Fold {
  Extremum(Setting setting, bool isMax)
      : Fold(std::move(setting)), isMax(isMax) {}
  Monoid getMonoid() override {
    return {{getLimit(!isMax)}, [this](const State &a, const State &b) {
              return State{isMax ? max(a[0], b[0]) : min(a[0], b[0])};
            }};
  }
  bool isMax;
};

/// The state is the best element and its position.
struct Position : Reducer {
  Position(Setting setting, bool isMax, bool takesLast)
      : Reducer(std::move(setting)), isMax(isMax), takesLast(takesLast) {}

  Monoid getMonoid() override {
    // Read as unsigned, it also comes after every position.
    Scalar none = getPosition(-1);
    return {{getLimit(!isMax), none}, [this](const State &a, const State &b) {
              return selectState(beats(b, a), b, a);
            }};
  }
  State summarize(Run &run) override {
    return run.fold(getMonoid(), [&](Value element, const Expr &position) {
      return State{read(element), getPosition(position)};
    });
  }
  State conclude(const State &best) override { return {best[1]}; }

private:
  Scalar getPosition(const Expr &position) const {
    bool isShort = setting.length.getConstant().value_or(INT64_MAX) < INT32_MAX;
    Type type = setting.builder.getIntegerType(isShort ? 32 : 64);
    if (!takesLast)
      type = setting.builder.getIntegerType(isShort ? 32 : 64, false);
    return convert(position, Scalar(setting.builder, {}, type).constant(0));
  }

  Scalar beats(const State &a, const State &b) const {
    Scalar winsTie = takesLast ? a[1] > b[1] : a[1] < b[1];
    Scalar isBetter = isMax ? a[0] > b[0] : a[0] < b[0];
    Scalar wins = select(a[0] == b[0], winsTie, isBetter);
    if (!a[0].isFloat())
      return wins;
    Scalar otherIsNumber = b[0] == b[0];
    return select(a[0] != a[0], otherIsNumber | winsTie, wins);
  }

  bool isMax, takesLast;
};

struct RmsNorm : Reducer {
  RmsNorm(Setting setting, double epsilon)
      : Reducer(std::move(setting)), epsilon(epsilon) {}
  Monoid getMonoid() override { return getSums(); }
  State summarize(Run &run) override {
    return run.fold(getSums(), [&](Value element, const Expr &) {
      Scalar x = read(element);
      return State{x * x};
    });
  }
  State conclude(const State &squares) override {
    return {rsqrt(squares[0] / getLength() + epsilon)};
  }
  Scalar map(const State &factor, Scalar x) override { return x * factor[0]; }
  double epsilon;
};

//===----------------------------------------------------------------------===//
// Two folds
//===----------------------------------------------------------------------===//

/// Keeps the mean in two parts, `pivot + offset`, so that data far from zero
/// loses nothing to the rounding of its mean.
struct Moments : Reducer {
  using Reducer::Reducer;
  /// `Squares` is the sum of the squared distances from the mean.
  enum : uint8_t { Count, Pivot, Offset, Squares };

  Monoid getMonoid() override { return {State(4, constant(0)), merge}; }

  State summarize(Run &run) override {
    Scalar count = run.count(constant(0)), share = 1 / max(count, 1);
    State total = run.fold(getSums(), [&](Value element, const Expr &) {
      return State{read(element)};
    });
    Scalar pivot = total[0] * share;
    State sums = run.fold(getSums(2), [&](Value element, const Expr &) {
      Scalar distance = read(element) - pivot;
      return State{distance, distance * distance};
    });
    Scalar offset = sums[0] * share;
    return {count, pivot, offset, max(fma(-offset, sums[0], sums[1]), 0)};
  }

private:
  static State merge(const State &a, const State &b) {
    Scalar count = a[Count] + b[Count], share = b[Count] / max(count, 1);
    Scalar step = b[Pivot] - a[Pivot];
    step = step + (b[Offset] - a[Offset]);
    Scalar move = step * share, squares = a[Squares] + b[Squares];
    State merged = {count, a[Pivot], a[Offset] + move,
                    fma(move * a[Count], step, squares)};
    return selectState(a[Count] == 0, b, merged);
  }
};

struct Variance : Moments {
  Variance(Setting setting, double correction)
      : Moments(std::move(setting)), correction(correction) {}
  State conclude(const State &state) override {
    return {state[Squares] / max(getLength() - correction, 0)};
  }
  double correction;
};

struct LayerNorm : Moments {
  LayerNorm(Setting setting, double epsilon)
      : Moments(std::move(setting)), epsilon(epsilon) {}
  State conclude(const State &state) override {
    Scalar factor = rsqrt(state[Squares] / getLength() + epsilon);
    return {state[Pivot], factor, -state[Offset] * factor};
  }
  Scalar map(const State &line, Scalar x) override {
    return fma(x - line[0], line[1], line[2]);
  }
  double epsilon;
};

/// The state is the maximum, and the sum of exponentials relative to it.
struct Softmax : Reducer {
  Softmax(Setting setting, bool isLog)
      : Reducer(std::move(setting)), isLog(isLog) {}

  Monoid getMonoid() override {
    return {{constant(-kInfinity), constant(0)},
            [this](const State &a, const State &b) {
              Scalar top = max(a[0], b[0]), base = getBase(top);
              Scalar first = a[1] * raise(a[0] - base);
              return State{top, fma(b[1], raise(b[0] - base), first)};
            }};
  }
  State summarize(Run &run) override {
    Scalar top = Extremum(setting, /*isMax=*/true).summarize(run)[0];
    Scalar base = getBase(top);
    State sum = run.fold(getSums(), [&](Value element, const Expr &) {
      return State{raise(read(element) - base)};
    });
    return {top, sum[0]};
  }
  State conclude(const State &state) override {
    return {getBase(state[0]),
            isLog ? log(state[1]) : approximateDiv(1, state[1])};
  }
  Scalar map(const State &line, Scalar x) override {
    return isLog ? x - line[0] - line[1] : raise(x - line[0]) * line[1];
  }

private:
  /// A run that is all masked must sum to 0, and not to NaN.
  static Scalar getBase(Scalar top) {
    return select(top == -kInfinity, 0, top);
  }
  /// A sum, which is at least 1, does not notice a subnormal term, and f16 has
  /// no such numbers.
  Scalar raise(Scalar x) const {
    if (!x.getValue().getType().isF32())
      return exp(x);
    return graph::flushIf(isLog || setting.outputType.isF16(),
                          exp2(x * std::numbers::log2e));
  }
  bool isLog;
};

} // namespace

//===----------------------------------------------------------------------===//
// From anchors to reducers
//===----------------------------------------------------------------------===//

static std::unique_ptr<Reducer> createFor(ReduceOp op,
                                          const Reducer::Setting &setting) {
  switch (ReduceKind kind = op.getKind()) {
  case ReduceKind::Sum:
    return std::make_unique<Sum>(setting);
  case ReduceKind::Mean:
    return std::make_unique<Mean>(setting);
  case ReduceKind::Product:
    return std::make_unique<Product>(setting);
  case ReduceKind::Max:
  case ReduceKind::Min:
    return std::make_unique<Extremum>(setting, kind == ReduceKind::Max);
  case ReduceKind::Variance:
    return std::make_unique<Variance>(setting,
                                      op.getCorrection().convertToDouble());
  case ReduceKind::ArgMax:
  case ReduceKind::ArgMin:
    return std::make_unique<Position>(setting, kind == ReduceKind::ArgMax,
                                      op.getLastIndex());
  }
  llvm_unreachable("unknown reduction");
}

static std::unique_ptr<Reducer> createFor(NormalizeOp op,
                                          const Reducer::Setting &setting) {
  double epsilon = op.getEpsilon().convertToDouble();
  if (op.getKind() == NormKind::LayerNorm)
    return std::make_unique<LayerNorm>(setting, epsilon);
  if (op.getKind() == NormKind::RmsNorm)
    return std::make_unique<RmsNorm>(setting, epsilon);
  return std::make_unique<Softmax>(setting,
                                   op.getKind() == NormKind::LogSoftmax);
}

static Type getArithmeticType(LineOpInterface anchor, FloatType accumulator) {
  Type element = anchor.getInput().getType().getElementType();
  if (element.isFloat())
    return element.isF64() ? element : accumulator;
  auto reduce = dyn_cast<ReduceOp>(*anchor);
  bool isWide =
      element.isInteger(64) || (reduce && reduce.getKind() == ReduceKind::Mean);
  return IntegerType::get(anchor.getContext(), isWide ? 64 : 32,
                          element.isUnsignedInteger() || element.isInteger(1)
                              ? IntegerType::Unsigned
                              : IntegerType::Signless);
}

std::unique_ptr<Reducer> Reducer::create(LineOpInterface anchor,
                                         ImplicitLocOpBuilder &builder,
                                         IndexScope &scope,
                                         FloatType accumulator) {
  BufferType input = anchor.getInput().getType();
  BufferType output =
      cast<AnchorOpInterface>(*anchor).getDestination().getType();
  Setting setting{builder,
                  scope,
                  input.getElementType(),
                  getArithmeticType(anchor, accumulator),
                  output.getElementType(),
                  input.getShape()[1]};
  if (auto reduce = dyn_cast<ReduceOp>(*anchor))
    return createFor(reduce, setting);
  if (auto normalize = dyn_cast<NormalizeOp>(*anchor))
    return createFor(normalize, setting);
  auto cumulate = dyn_cast<CumulateOp>(*anchor);
  if (!cumulate)
    return std::make_unique<Sum>(setting);
  if (cumulate.getKind() == ReduceKind::Product)
    return std::make_unique<Product>(setting);
  return std::make_unique<Extremum>(setting,
                                    cumulate.getKind() == ReduceKind::Max);
}
