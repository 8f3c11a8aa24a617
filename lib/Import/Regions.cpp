//===- Regions.cpp - GraphBuilder's branches and loops --------------------===//
//
// What a region requires of sizes is checked within it, and what the evaluator
// learns in it is forgotten at its end. Each `begin` needs its `end`, also
// after a fault.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Graph/IR/ControlOps.h"
#include "Import/Builders.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;
using namespace hidet::import;

static SmallVector<Value> getValues(ArrayRef<Tensor> tensors) {
  return llvm::map_to_vector(tensors, std::mem_fn(&Tensor::getValue));
}

/// The dims of all the values, in a row.
static Exprs joinShapes(ValueRange values) {
  Exprs dims;
  for (Value value : values)
    dims.append(getShape(value.getType()));
  return dims;
}

/// Fails unless each pair of tensors has one element type and one rank.
static void checkAlike(GraphBuilder &builder, ArrayRef<Tensor> firsts,
                       ArrayRef<Tensor> seconds, StringRef what) {
  if (firsts.size() != seconds.size())
    builder.fail("{0} {1} and {2} tensors", what, firsts.size(),
                 seconds.size());
  for (auto [position, first, second] :
       llvm::enumerate(firsts.take_front(seconds.size()),
                       seconds.take_front(firsts.size()))) {
    if (first.getElementType() != second.getElementType())
      builder.fail("{0} the types {1} and {2} for tensor #{3}", what,
                   first.getElementType(), second.getElementType(), position);
    if (first.getRank() != second.getRank())
      builder.fail("unsupported ranks: {0} the shapes {1} and {2} for tensor "
                   "#{3}",
                   what, formatShape(first.getShape()),
                   formatShape(second.getShape()), position);
  }
}

template <typename T>
static size_t findOrAdd(SmallVectorImpl<T> &list, const T &entry) {
  if (!llvm::is_contained(list, entry))
    list.push_back(entry);
  return llvm::find(list, entry) - list.begin();
}

/// Null if there is none.
static ArrayAttr getNames(Builder &builder, ArrayRef<Expr> symbols) {
  auto names = llvm::map_to_vector(symbols, [](const Expr &symbol) {
    return StringRef(symbol.getAtom()->name);
  });
  return names.empty() ? ArrayAttr() : builder.getStrArrayAttr(names);
}

//===----------------------------------------------------------------------===//
// Either kind
//===----------------------------------------------------------------------===//

bool GraphBuilder::isVisible(Tensor tensor) const {
  Region *home = tensor.getValue().getParentRegion();
  // A bridge builds on the values of another function.
  return !isa<IfOp, WhileOp>(home->getParentOp()) ||
         !function->isAncestor(home->getParentOp()) ||
         home->isAncestor(getBlock()->getParent());
}

Tensor GraphBuilder::buildOutside(size_t depth,
                                  function_ref<Tensor()> formula) {
  InsertionGuard guard(*this);
  if (depth < regions.size())
    setInsertionPoint(regions[depth].holder);
  return formula();
}

Tensor GraphBuilder::toCondition(Tensor condition) {
  if (!condition)
    return fail("the condition is missing");
  if (!isVisible(condition))
    return fail("the condition is used outside the region that gives it");
  if (!condition.isBool())
    return fail("the condition is {0}, but must be a boolean",
                condition.getElementType());
  return reshape(condition, {});
}

void GraphBuilder::beginRegion(Tensor condition, std::string name) {
  condition = toCondition(condition);
  OperationState state(loc, IfOp::getOperationName());
  state.addRegion();
  state.addRegion();
  regions.push_back({.holder = create(state),
                     .loc = loc,
                     .condition = condition,
                     .numRequirements = dims.getRequirements().size(),
                     .numTentative = evaluator.getNumTentative(),
                     .name = std::move(name)});
  createBlock(&regions.back().holder->getRegion(0));
}

/// Fails unless the innermost region is that of a loop or a branch, and has
/// this position in it.
bool GraphBuilder::isIn(bool loop, unsigned position) {
  if (!regions.empty() && regions.back().name.empty() != loop &&
      getBlock()->getParent()->getRegionNumber() == position)
    return true;
  fail("the innermost region is no {0}", loop       ? "body of a loop"
                                         : position ? "second branch"
                                                    : "first branch");
  return false;
}

void GraphBuilder::endRegion(ArrayRef<Tensor> results) {
  OpenRegion &region = regions.back();
  setLoc(region.loc);
  for (Tensor result : results)
    if (!result || !isVisible(result))
      fail("a result of a region is missing, or belongs to another");
  if (!hasFailed())
    YieldOp::create(*this, loc, getValues(results));
  placeRequirements(*getBlock(), dims.takeRequirements(region.numRequirements));
  evaluator.forgetTentative(region.numTentative);
}

/// Moves the regions to `op`, which is null after a fault.
SmallVector<Tensor> GraphBuilder::closeRegions(Operation *op) {
  OpenRegion region = regions.pop_back_val();
  if (!op)
    return {region.passed.size(), *this};
  for (auto [to, from] :
       llvm::zip(op->getRegions(), region.holder->getRegions()))
    to.takeBody(from);
  region.holder->erase();
  return llvm::map_to_vector(
      op->getResults(), [&](Value result) { return Tensor(*this, result); });
}

bool GraphBuilder::changesInRegion(const Expr &dim) const {
  llvm::StringSet<> own;
  for (const Expr &symbol : regions.back().symbols)
    own.insert(symbol.getAtom()->name);
  for (Operation &op : *getBlock())
    own.insert_range(getDefinedSymbols(&op));
  bool changes = false;
  dim.forEachLeaf(
      [&](const Expr::Atom &leaf) { changes |= own.contains(leaf.name); });
  return changes;
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

void GraphBuilder::beginIf(Tensor condition) { beginRegion(condition, ""); }

void GraphBuilder::beginElse(ArrayRef<Tensor> thenResults) {
  if (!isIn(/*loop=*/false, 0))
    return;
  endRegion(thenResults);
  regions.back().passed.assign(thenResults);
  createBlock(&regions.back().holder->getRegion(1));
}

SmallVector<Tensor> GraphBuilder::endIf(ArrayRef<Tensor> elseResults) {
  if (!isIn(/*loop=*/false, 1))
    return {elseResults.size(), *this};
  endRegion(elseResults);
  OpenRegion &region = regions.back();
  setInsertionPointToEnd(region.holder->getBlock());
  // The importer may have taken a fault since.
  if (!region.condition || region.holder->getRegion(0).front().empty() ||
      !isa<YieldOp>(region.holder->getRegion(0).front().back()))
    fail("the condition or a result of the first branch is missing");
  checkAlike(*this, region.passed, elseResults, "the branches give");
  if (hasFailed())
    return closeRegions(nullptr);

  SmallVector<std::pair<Expr, Expr>> pairs;
  Exprs symbols;
  SmallVector<Type> types;
  for (auto [first, second] : llvm::zip_equal(region.passed, elseResults)) {
    Exprs shape = first.getShape();
    for (auto [dim, other] : llvm::zip_equal(shape, second.getShape())) {
      if (dim == other)
        continue;
      size_t position = findOrAdd(pairs, {dim, other});
      if (position == symbols.size())
        symbols.push_back(dims.define((dims.getPlace() + "_size").str()));
      dim = symbols[position];
    }
    types.push_back(getTensorType(shape, first.getElementType()));
  }
  return closeRegions(IfOp::create(*this, loc, types,
                                   region.condition.getValue(),
                                   getNames(*this, symbols)));
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

void GraphBuilder::beginLoop(Tensor condition) {
  StringRef place = dims.getPlace();
  beginRegion(condition, llvm::formatv("{0}#{1}", place, numLoops[place]++));
}

Tensor GraphBuilder::carry(Tensor initial) {
  if (!isIn(/*loop=*/true, 0))
    return *this;
  OpenRegion &loop = regions.back();
  loop.passed.push_back(initial);
  if (!initial || !isVisible(initial) ||
      initial.getValue().getParentBlock() == getBlock())
    return fail("a loop must start from a tensor that comes before it");

  ArrayRef<unsigned> groups = dims.getGroups(loop.name);
  size_t position = joinShapes(getBlock()->getArguments()).size();
  Exprs shape = initial.getShape();
  for (Expr &dim : shape) {
    unsigned group = position < groups.size() ? groups[position] : 0;
    ++position;
    if (group == 0)
      continue;
    size_t origin = findOrAdd(loop.origins, {group, dim});
    StringRef place = StringRef(loop.name).rsplit('#').first;
    if (origin == loop.symbols.size())
      loop.symbols.push_back(dims.define((place + "_size").str()));
    dim = loop.symbols[origin];
  }
  return {*this, getBlock()->addArgument(
                     getTensorType(shape, initial.getElementType()), loop.loc)};
}

Tensor GraphBuilder::carryZeros(ArrayRef<Expr> shape, Type element) {
  if (!isIn(/*loop=*/true, 0))
    return *this;
  return carry(buildOutside(regions.size() - 1, [&] {
    return broadcast(scalar(Expr(0), element), shape);
  }));
}

/// The body was built for a guess of which dims vary, and which of those vary
/// alike. Where `next` says otherwise, the next attempt tells more apart.
void GraphBuilder::findVarying(ArrayRef<Tensor> next) {
  OpenRegion &loop = regions.back();
  Exprs carried = joinShapes(getBlock()->getArguments());
  // A body may have failed only because what it is to fill was taken as empty.
  bool isBroken = hasFailed();
  Exprs following = isBroken ? carried : joinShapes(getValues(next));
  SmallVector<std::pair<Expr, Expr>> pairs;
  SmallVector<unsigned, 0> groups;
  for (auto [now, then] : llvm::zip_equal(carried, following)) {
    bool varies = now != then || llvm::is_contained(loop.symbols, now) ||
                  (isBroken && now == 0);
    groups.push_back(varies ? findOrAdd(pairs, {now, then}) + 1 : 0);
  }
  if (pairs.size() == loop.symbols.size())
    return;
  learn(
      Fact{.kind = Fact::Kind::Varying, .place = loop.name, .groups = groups});
  fail("the loop changes the dims that it carries");
}

SmallVector<Tensor> GraphBuilder::endLoop(Tensor condition,
                                          ArrayRef<Tensor> next) {
  if (!isIn(/*loop=*/true, 0))
    return {next.size(), *this};
  OpenRegion &loop = regions.back();
  setLoc(loop.loc);
  SmallVector<Tensor> yielded = {toCondition(condition)};
  llvm::append_range(yielded, next);
  endRegion(yielded);
  if (!loop.condition || loop.passed.size() != getBlock()->getNumArguments())
    fail("the first condition or a first value of the loop is missing");
  checkAlike(*this, loop.passed, next, "the loop and its body give");
  findVarying(next);
  TypeRange types = getBlock()->getArgumentTypes();
  setInsertionPointToEnd(loop.holder->getBlock());
  if (hasFailed())
    return closeRegions(nullptr);
  return closeRegions(
      WhileOp::create(*this, loc, types, loop.condition.getValue(),
                      getValues(loop.passed), getNames(*this, loop.symbols)));
}
