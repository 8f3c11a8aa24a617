//===- Phases.cpp - A transposed convolution without zeros ----------------===//
//
// Along an axis of stride `s`, input `i` adds to the place `u = i * s + k`
// through tap `k`. Write `u` as a *step* `q` and a *phase* `r`, `u = q * s +
// r`. Then
//
//   y[q * s + r] = sum over j of x[q - j] * w[j * s + r]
//
// So each phase is an ordinary convolution of stride 1. Phases with equally
// many taps are the output channels of one such, and a transpose spreads them
// out. No filter is filled up with zeros, which would make NaN of an infinity.
// The pads only say which slice of all that is the result.
//
//===----------------------------------------------------------------------===//

#include "Graph/Transforms/Phases.h"

#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
/// The phases of one axis, from `first` on, that have equally many taps.
struct Phases {
  int64_t first, count, taps;
};

class Splitter {
public:
  Splitter(ConvOp op, ArrayRef<Operation *> followers);
  Value build();

private:
  /// Gives `[batch, steps, phases, steps, phases, ..., outputs]`. The phases of
  /// the first axes are `chosen`.
  Value join(SmallVector<Phases> chosen);
  Value buildFilters(ArrayRef<Phases> chosen);
  Value convolve(ArrayRef<Phases> chosen);
  Value follow(Value value);
  ExprsAttr list(const Exprs &exprs) { return b.getAttr<ExprsAttr>(exprs); }

  ConvOp op;
  ArrayRef<Operation *> followers;
  ImplicitLocOpBuilder b;
  Exprs weight, result;
  int64_t groups;
  ArrayRef<int64_t> strides;
  /// Of each axis: the first step that reaches the result, and how many do.
  Exprs firstSteps, steps;
};
} // namespace

Splitter::Splitter(ConvOp op, ArrayRef<Operation *> followers)
    : op(op), followers(followers),
      b(op.getLoc(), followers.empty() ? op : followers.back()),
      weight(shapeOf(op.getWeight())), result(shapeOf(op)),
      groups(int64_t(op.getGroups())), strides(op.getStrides()) {
  for (auto [stride, before, size] : llvm::zip(
           strides, op.getBefore().getExprs(), llvm::drop_begin(result))) {
    firstSteps.push_back(before / stride);
    steps.push_back(ceilDiv(before % stride + size, stride));
  }
}

/// `[groups * phases... * outputs of a group, taps..., channels]`, flipped.
Value Splitter::buildFilters(ArrayRef<Phases> chosen) {
  Expr outputs = weight.front() / groups;
  Exprs none(weight.size()), filling = none;
  Exprs split = {groups, outputs}, starts = {0, 0}, sizes = split;
  Exprs shape = {weight.front()};
  SmallVector<int64_t> directions = {1, 1}, front = {0}, back = {1};
  for (auto [axis, phases, stride] : llvm::enumerate(chosen, strides)) {
    filling[axis + 1] = (0 - weight[axis + 1]) % stride;
    back.push_back(std::ssize(split));
    front.push_back(std::ssize(split) + 1);
    split.append({ceilDiv(weight[axis + 1], stride), stride});
    starts.append({phases.taps - 1, phases.first});
    sizes.append({phases.taps, phases.count});
    directions.append({-1, 1});
    shape.front() = shape.front() * phases.count;
    shape.push_back(phases.taps);
  }
  back.push_back(std::ssize(split));
  directions.push_back(1);
  starts.push_back(0);
  for (Exprs *dims : {&split, &sizes, &shape})
    dims->push_back(weight.back());
  front.append(back);

  Value filters = op.getWeight();
  if (filling != none)
    filters = PadOp::create(b, PadMode::Constant, filters, Value(), list(none),
                            list(filling));
  filters = SliceOp::create(b, buildReshape(b, filters, split), list(starts),
                            list(sizes), b.getDenseI64ArrayAttr(directions));
  return buildReshape(b, TransposeOp::create(b, filters, front), shape);
}

Value Splitter::convolve(ArrayRef<Phases> chosen) {
  Exprs image = shapeOf(op.getInput()), before, after;
  Exprs pixels = graph::join(image.front(), steps), counts;
  SmallVector<int64_t> order = {0};
  auto rank = std::ssize(chosen);
  for (auto [axis, phases] : llvm::enumerate(chosen)) {
    int64_t reach = (phases.taps - 1) * op.getDilations()[axis];
    before.push_back(reach - firstSteps[axis]);
    after.push_back(firstSteps[axis] + steps[axis] - image[axis + 1]);
    counts.push_back(phases.count);
    order.append({int64_t(axis) + 1, int64_t(axis) + rank + 2});
  }
  order.append({rank + 1, 2 * rank + 2});

  Value filters = buildFilters(chosen);
  Type type = getTensorType(graph::join(pixels, shapeOf(filters).front()),
                            getElementTypeOrSelf(op.getResult()));
  auto conv = ConvOp::create(b, type, op.getInput(), filters,
                             SmallVector<int64_t>(rank, 1), op.getDilations(),
                             list(before), list(after), groups,
                             /*transposed=*/false);
  if (isWide(op))
    conv->setAttr(kWideAttrName, b.getUnitAttr());
  Exprs split = graph::join(graph::join(pixels, Expr(groups)), counts);
  split.push_back(result.back() / groups);
  Value spread = TransposeOp::create(b, buildReshape(b, conv, split), order);
  Exprs shape = shapeOf(spread);
  shape.pop_back();
  shape.back() = result.back();
  return follow(buildReshape(b, spread, shape));
}

/// Applies copies of the followers, which thus stay in the product's epilogue.
Value Splitter::follow(Value value) {
  Value original = op;
  for (Operation *follower : followers) {
    SmallVector<Value> operands;
    for (Value operand : follower->getOperands())
      operands.push_back(
          operand == original ? value
          : shapeOf(operand).size() < 2
              ? operand
              : buildReshape(b, operand, shapeOf(operand).back()));
    original = follower->getResult(0);
    Operation *copy = b.clone(*follower);
    copy->setOperands(operands);
    copy->getResult(0).setType(
        getTensorType(shapeOf(value), getElementTypeOrSelf(original)));
    value = copy->getResult(0);
  }
  return value;
}

Value Splitter::join(SmallVector<Phases> chosen) {
  size_t axis = chosen.size();
  if (axis == strides.size())
    return convolve(chosen);
  int64_t stride = strides[axis], taps = weight[axis + 1].getConstantTerm();
  int64_t longer = taps % stride;
  SmallVector<Value> parts;
  for (Phases phases : {Phases{0, longer, taps / stride + 1},
                        Phases{longer, stride - longer, taps / stride}}) {
    chosen.push_back(phases);
    if (phases.count > 0)
      parts.push_back(join(chosen));
    chosen.pop_back();
  }
  return parts.size() == 1 ? parts[0]
                           : ConcatOp::create(b, parts, uint64_t(2 * axis + 2));
}

Value Splitter::build() {
  Exprs whole = result, starts(result.size());
  for (auto [axis, stride, before] :
       llvm::enumerate(strides, op.getBefore().getExprs())) {
    whole[axis + 1] = steps[axis] * stride;
    starts[axis + 1] = before % stride;
  }
  Value all = buildReshape(b, join({}), whole);
  if (whole == result)
    return all;
  return SliceOp::create(b, all, list(starts), list(result), /*steps=*/nullptr);
}

/// The chain of ops after `value` that treat all its pixels alike, such as a
/// bias and an activation.
static SmallVector<Operation *> findFollowers(Value value) {
  SmallVector<Operation *> followers;
  while (!value.use_empty() && llvm::all_equal(value.getUsers())) {
    Operation *user = *value.user_begin();
    if (!user->hasTrait<Pointwise>() ||
        user->getBlock() != value.getParentBlock() ||
        !llvm::all_of(user->getOperands(), [&](Value operand) {
          return operand == value || isPerChannel(operand, value);
        }))
      break;
    followers.push_back(user);
    value = user->getResult(0);
  }
  return followers;
}

void graph::splitIntoPhases(ConvOp op) {
  Exprs weight = shapeOf(op.getWeight());
  for (auto [taps, stride, dilation] :
       llvm::zip(llvm::drop_begin(weight), op.getStrides(), op.getDilations()))
    if (stride > 1 && (dilation > 1 || taps.getConstantTerm() < stride))
      return;
  SmallVector<Operation *> followers = findFollowers(op);
  Operation *last = followers.empty() ? op : followers.back();
  last->getResult(0).replaceAllUsesWith(Splitter(op, followers).build());
  for (Operation *follower : llvm::reverse(followers))
    follower->erase();
  op.erase();
}
