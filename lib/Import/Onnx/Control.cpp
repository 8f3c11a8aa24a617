//===- Control.cpp - ONNX's `If`, `Loop` and `Scan` -----------------------===//

#include "Import/Onnx/Control.h"

using namespace hidet;
using namespace hidet::import;

using Tensors = SmallVector<Tensor>;

/// The most elements that are set aside for turns that may not be taken.
static constexpr int64_t kMaxSpare = 1 << 22;

/// Null after a fault.
static const proto::Graph *getBody(Node &node, StringRef name, size_t inputs,
                                   size_t outputs) {
  const proto::Attribute *attribute = node.attributes.lookup(name);
  if (!attribute || !attribute->graph ||
      attribute->graph->inputs.size() != inputs ||
      attribute->graph->outputs.size() != outputs)
    node.fail("'{0}' must be a graph with {1} inputs and {2} outputs", name,
              inputs, outputs);
  return node.hasFailed() ? nullptr : attribute->graph.get();
}

static bool isBroken(ArrayRef<Tensor> results) {
  return llvm::any_of(results, std::logical_not());
}

static Tensor toCondition(Tensor x) {
  return cast(reshape(x, {}), x.getBuilder().getI1Type());
}

static bool isTrue(Tensor condition) {
  return condition.getBuilder().getKnownInteger(condition) == 1;
}

//===----------------------------------------------------------------------===//
// If
//===----------------------------------------------------------------------===//

static void importIf(Node &node, BodyImporter importBody) {
  GraphBuilder &builder = node.builder;
  auto getBranch = [&](bool taken) {
    return getBody(node, taken ? "then_branch" : "else_branch", 0,
                   node.outputs.size());
  };
  SmallVector<std::optional<Expr>> known = node.tryReadExprs(0);
  if (!node.checkLength("input #0", known.size(), 1))
    return;
  if (auto taken = known[0] ? builder.tryConstant(*known[0]) : std::nullopt) {
    if (const proto::Graph *branch = getBranch(*taken != 0))
      node.outputs = importBody(*branch, {});
    return;
  }

  Tensor condition = known[0] ? builder.scalar(*known[0], builder.getI1Type())
                              : toCondition(node.input(0));
  const proto::Graph *first = getBranch(true), *second = getBranch(false);
  if (node.hasFailed())
    return;
  builder.beginIf(condition);
  Tensors thenResults = importBody(*first, {});
  builder.beginElse(thenResults);
  builder.takeFault();
  Tensors elseResults = importBody(*second, {});
  bool isWhole = !isBroken(thenResults) && !isBroken(elseResults);
  // PyTorch squeezes a dim if it is 1, which an assumption may settle.
  if (known[0] && isWhole &&
      !llvm::equal(thenResults, elseResults, [](Tensor x, Tensor y) {
        return x.getRank() == y.getRank();
      }))
    node.requireConstant(*known[0],
                         "the condition of branches that give different ranks");
  node.outputs = builder.endIf(elseResults);
  if (!isWhole)
    builder.takeFault();
}

//===----------------------------------------------------------------------===//
// Scan outputs
//===----------------------------------------------------------------------===//

/// These two make the loop carry a stack of each turn's `element`, and give its
/// next value. The first has room for `capacity` from the start, which takes a
/// shape that no turn changes.
static Tensor writeToStack(Tensor element, const Expr &capacity,
                           Tensor position) {
  Exprs shape = element.getShape();
  // What the body requires of sizes does not hold if it never runs.
  for (Expr &dim : shape)
    dim = dim.isNonNegative() ? dim : max(dim, 0);
  Tensor stack = element.getBuilder().carryZeros(join(capacity, shape),
                                                 element.getElementType());
  return update(stack, unsqueeze(requireShape(element, shape), 0),
                reshape(position, Expr(1)), 0);
}

/// The second copies all in each turn.
static Tensor growStack(Tensor element, bool atFront) {
  GraphBuilder &builder = element.getBuilder();
  Exprs shape = element.getShape(), first = {0};
  for (const Expr &dim : shape)
    first.push_back(builder.changesInRegion(dim) ? 0
                    : dim.isNonNegative()        ? dim
                                                 : max(dim, 0));
  Tensor stack = builder.carryZeros(first, element.getElementType());
  Expr height = stack.getDim(0);
  for (auto [axis, dim] : llvm::enumerate(shape))
    builder.equate(height * stack.getDim(int64_t(axis) + 1), height * dim,
                   "sizes of a scan output in two turns,");
  stack = reshape(stack, join(height, shape));
  element = unsqueeze(element, 0);
  return atFront ? concat({element, stack}, 0) : concat({stack, element}, 0);
}

static bool hasFixedShape(Tensor element) {
  return llvm::none_of(element.getShape(), [&](const Expr &dim) {
    return element.getBuilder().changesInRegion(dim);
  });
}

/// Whether there may be room for `bound` turns if far fewer might be taken.
static bool isModest(const Expr &bound, Tensor element) {
  Expr size =
      (bound * product(element.getShape())).substitute([](const Expr::Atom &) {
        return Expr(1);
      });
  return !element.getBuilder().getDims().dependsOnData(bound) &&
         size.getConstant().value_or(INT64_MAX) <= kMaxSpare &&
         bound.getConstantTerm() <= kMaxSpare;
}

//===----------------------------------------------------------------------===//
// Loop and Scan
//===----------------------------------------------------------------------===//

/// Ends a loop whose body has reported a fault.
static void abandonLoop(GraphBuilder &builder) {
  builder.endLoop(builder, {});
  builder.takeFault();
}

/// A body may declare the turn and the condition as lists of one element.
static Tensor shapeAsDeclared(Tensor scalar, const proto::Value &input) {
  const std::optional<proto::TensorType> &type = input.type.tensor;
  return reshape(scalar,
                 Exprs(type && type->shape ? type->shape->dims.size() : 0, 1));
}

static void importLoop(Node &node, BodyImporter importBody) {
  GraphBuilder &builder = node.builder;
  ArrayRef<Tensor> initial =
      ArrayRef(node.inputs).drop_front(std::min<size_t>(node.inputs.size(), 2));
  size_t numCarried = initial.size();
  if (node.outputs.size() < numCarried)
    node.fail("it has {0} outputs, but carries {1} tensors",
              node.outputs.size(), numCarried);
  if (isBroken(initial))
    node.fail("a tensor that it carries is missing");
  const proto::Graph *body =
      getBody(node, "body", numCarried + 2, node.outputs.size() + 1);

  Type i64 = builder.getI64Type();
  Tensor zero = builder.scalar(Expr(0), i64);
  Tensor yes = builder.scalar(Expr(1), builder.getI1Type());
  Tensor starts = node.input(1) ? toCondition(node.input(1)) : yes;
  Tensor trips =
      node.input(0) ? cast(reshape(node.input(0), {}), i64) : builder;
  // The symbol costs nothing unless it is used.
  std::optional<Expr> bound;
  if (trips && node.outputs.size() > numCarried)
    bound = defineSizes(apply("max", {trips, 0}), node.type).front();
  auto goesOn = [&](Tensor condition, Tensor turn) {
    return trips ? condition & (turn < trips) : condition;
  };
  Tensor firstCondition = goesOn(starts, zero);
  if (node.hasFailed())
    return;

  builder.beginLoop(firstCondition);
  Tensor turn = builder.carry(zero);
  // The condition holds in each turn that is taken.
  Tensors inputs = {shapeAsDeclared(turn, body->inputs[0]),
                    shapeAsDeclared(yes, body->inputs[1])};
  for (Tensor each : initial)
    inputs.push_back(builder.carry(each));
  Tensors results = importBody(*body, inputs);
  if (isBroken(results))
    return abandonLoop(builder);

  Tensor condition = toCondition(results.front());
  bool takesAll = isTrue(starts) && isTrue(condition);
  Tensors next = results;
  next.front() = turn + 1;
  SmallVector<size_t> withSpare;
  for (size_t position = numCarried + 1; position < next.size(); ++position) {
    Tensor &each = next[position];
    bool hasRoom =
        bound && hasFixedShape(each) && (takesAll || isModest(*bound, each));
    if (hasRoom && !takesAll)
      withSpare.push_back(position);
    each = hasRoom ? writeToStack(each, *bound, turn)
                   : growStack(each, /*atFront=*/false);
  }
  Tensors last = builder.endLoop(goesOn(condition, next.front()), next);
  if (node.hasFailed())
    return;
  for (size_t position : withSpare)
    last[position] = slice(last[position], 0, 0,
                           defineSizes(last.front(), node.type).front());
  node.outputs.assign(ArrayRef(last).drop_front());
}

/// A list with an entry for each scanned tensor, by default of zeros.
static Ints getScanList(Node &node, StringRef name, size_t length) {
  Ints zeros(length, 0), list = node.getInts(name, zeros);
  for (int64_t entry : list)
    if (name.ends_with("directions") && entry != 0 && entry != 1)
      node.fail("{0} has {1}, but must have 0 or 1", name, entry);
  return node.checkLength(name, list.size(), length) ? list : zeros;
}

static void importScan(Node &node, BodyImporter importBody) {
  GraphBuilder &builder = node.builder;
  if (node.opset < 9)
    node.fail("unsupported Scan of opset 8, which has a batch axis");
  int64_t numScanned = node.getInt("num_scan_inputs");
  int64_t numCarried =
      std::ssize(node.inputs) - std::max<int64_t>(numScanned, 0);
  if (numScanned < 1 || numCarried < 0 || numCarried > std::ssize(node.outputs))
    node.fail("num_scan_inputs is {0}, but it has {1} inputs and {2} outputs",
              numScanned, node.inputs.size(), node.outputs.size());
  if (isBroken(node.inputs))
    node.fail("an input is missing");
  const proto::Graph *body =
      getBody(node, "body", node.inputs.size(), node.outputs.size());
  if (!body)
    return;
  size_t numStacked = node.outputs.size() - numCarried;
  Ints inputAxes = getScanList(node, "scan_input_axes", numScanned);
  Ints readsBack = getScanList(node, "scan_input_directions", numScanned);
  Ints outputAxes = getScanList(node, "scan_output_axes", numStacked);
  Ints writesBack = getScanList(node, "scan_output_directions", numStacked);
  ArrayRef<Tensor> scanned = ArrayRef(node.inputs).drop_front(numCarried);
  std::optional<Expr> length;
  for (auto [x, axis] : llvm::zip_equal(scanned, inputAxes)) {
    axis = node.normalizeAxis(axis, x.getRank());
    length = choose(length.value_or(x.getDim(axis)), x.getDim(axis));
  }
  for (auto [x, axis] : llvm::zip_equal(scanned, inputAxes))
    builder.equate(x.getDim(axis), *length, "lengths of the scan inputs");
  Tensor zero = builder.scalar(Expr(0), builder.getI64Type());
  Tensor end = scalarLike(zero, *length), firstCondition = zero < end;
  if (node.hasFailed())
    return;

  builder.beginLoop(firstCondition);
  Tensor turn = builder.carry(zero), nextTurn = turn + 1;
  auto getPosition = [&](bool isBack) {
    return isBack ? end - nextTurn : turn;
  };
  Tensors inputs;
  for (Tensor each : ArrayRef(node.inputs).take_front(numCarried))
    inputs.push_back(builder.carry(each));
  for (auto [x, axis, isBack] : llvm::zip_equal(scanned, inputAxes, readsBack))
    inputs.push_back(gather(x, getPosition(isBack), axis));
  Tensors next = importBody(*body, inputs);
  if (isBroken(next))
    return abandonLoop(builder);
  for (auto [each, isBack] :
       llvm::zip_equal(llvm::drop_begin(next, numCarried), writesBack))
    each = hasFixedShape(each)
               ? writeToStack(each, *length, getPosition(isBack))
               : growStack(each, isBack);
  next.insert(next.begin(), nextTurn);
  Tensors last = builder.endLoop(nextTurn < end, next);
  if (node.hasFailed())
    return;
  node.outputs.assign(ArrayRef(last).drop_front());
  for (auto [each, axis] :
       llvm::zip_equal(llvm::drop_begin(node.outputs, numCarried), outputAxes))
    each = moveAxis(each, 0, node.normalizeAxis(axis, each.getRank()));
}

bool import::isControl(StringRef type) {
  return type == "If" || type == "Loop" || type == "Scan";
}

void import::importControl(Node &node, bool hasInputs,
                           BodyImporter importBody) {
  if (hasInputs) {
    auto *importNode = node.type == "If"     ? importIf
                       : node.type == "Loop" ? importLoop
                                             : importScan;
    return importNode(node, importBody);
  }
  for (StringRef name : {"then_branch", "else_branch", "body"})
    if (const proto::Attribute *attribute = node.attributes.lookup(name);
        attribute && attribute->graph)
      importBody(*attribute->graph,
                 Tensors(attribute->graph->inputs.size(), node.builder));
}
