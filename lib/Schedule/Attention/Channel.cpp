//===- Channel.cpp - Tiles on their way through shared memory -------------===//

#include "Schedule/Attention/Channel.h"
#include "Schedule/Plain.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// All but those along which `buffer` is broadcast, from the innermost.
static SmallVector<unsigned> getAxes(Value buffer, ArrayRef<Expr> shape) {
  return llvm::filter_to_vector(
      llvm::reverse(llvm::seq(4U)), [&](unsigned axis) {
        return shape[axis] ==
               cast<BufferType>(buffer.getType()).getShape()[axis];
      });
}

bool Channel::needsCopy(Value buffer, ArrayRef<Expr> shape) {
  return !getStrided(buffer, getAxes(buffer, shape), Multiples());
}

/// Builds a kernel that copies `buffer` to rows that start at whole vectors.
static Strided copyToScratch(const Problem &problem, Value buffer,
                             ArrayRef<Expr> shape, ArrayRef<unsigned> axes) {
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  Exprs stored;
  for (unsigned axis : llvm::reverse(axes))
    stored.push_back(shape[axis]);
  Expr used = shape.back();
  stored.back() = ceilDiv(used, 16) * 16;
  Value copy = ScratchOp::create(
      b, BufferType::get(stored,
                         cast<BufferType>(buffer.getType()).getElementType()));
  int64_t lanes = problem.getLanes(used.getKnownFactor());
  auto buildElement = [&](ImplicitLocOpBuilder &builder, ValueRange at) {
    IndexScope scope;
    Exprs index(shape.size());
    for (auto [axis, own] :
         llvm::zip_equal(llvm::reverse(axes), scope.getExprs(at)))
      index[axis] = own;
    if (Expr &last = index.back(); used != stored.back())
      last = min(last / lanes, used / lanes - 1) * lanes + last % lanes;
    return scope.load(builder, builder.getLoc(), buffer, index);
  };
  buildPlainKernel(problem.op, copy, {.lanes = 8}, buildElement);
  return getDense(copy, used);
}

Channel::Channel(const Problem &problem, Value buffer, ArrayRef<Expr> shape,
                 int64_t rows, int64_t columns, int64_t boxRows)
    : element(cast<BufferType>(buffer.getType()).getElementType()),
      axes(getAxes(buffer, shape)), rows(rows), columns(columns),
      boxRows(boxRows ? boxRows : rows),
      panel(std::gcd(columns, kPanelBytes / getElementBytes(element))) {
  std::optional<Strided> strided = getStrided(buffer, axes, Multiples());
  if (!strided)
    strided = copyToScratch(problem, buffer, shape, axes);
  SmallVector<int64_t> box = {panel, this->boxRows};
  box.resize(axes.size(), 1);
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  map = TensorMapOp::create(
      b, b.getType<TensorMapType>(), strided->base, strided->offset,
      strided->extents, strided->strides, box,
      b.getAttr<SwizzleAttr>(panel * getElementBytes(element)),
      /*rounds_to_tf32=*/false);
}

void Channel::allocate(KernelBuilder &b, int64_t numStages, int64_t readers,
                       bool isLoaded) {
  stages = numStages;
  arePanelsApart = isLoaded;
  int64_t width = arePanelsApart ? panel : columns;
  tiles = b.allocate({stages * columns / width, rows, width}, element,
                     panel * getElementBytes(element));
  pipeline = PipelineOp::create(b, b.getType<PipelineType>(stages),
                                /*commits=*/1, readers);
}

void Channel::send(KernelBuilder &b, const Expr &step,
                   ArrayRef<Exprs> corners) const {
  Value counter = b.getValue(step);
  AcquireOp::create(b, pipeline, counter);
  CommitOp::create(b, pipeline, counter,
                   rows * columns * getElementBytes(element));
  Expr stage = b.let(step % stages);
  for (auto [box, corner] : llvm::enumerate(corners))
    for (int64_t column = 0; column < columns; column += panel) {
      Exprs source, target = {stage, int64_t(box) * boxRows, column};
      for (unsigned axis : axes)
        source.push_back(corner[axis]);
      source.front() = source.front() + column;
      if (arePanelsApart)
        target = {stage * (columns / panel) + column / panel, 0, 0};
      auto from = b.getScope().getOperands(source);
      auto to = b.getScope().getOperands(target);
      CopyTileOp::create(b, map, from.variables, from.exprs, tiles,
                         to.variables, to.exprs, pipeline, counter,
                         /*multicast=*/1);
    }
}

void Channel::release(KernelBuilder &b, const Expr &step) const {
  b.when(b.equal(b.getThread() % kWarpThreads, 0), [&] {
    ReleaseOp::create(b, pipeline, b.getValue(step), /*block=*/Value());
  });
}
