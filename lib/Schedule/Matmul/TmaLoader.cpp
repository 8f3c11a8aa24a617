//===- TmaLoader.cpp - An operand's way into shared memory by TMA ---------===//

#include "Schedule/Matmul/TmaLoader.h"
#include "Schedule/Matmul/Cost.h"
#include "Schedule/Plain.h"
#include "Schedule/Strided.h"
#include "Task/Transforms/Tf32Split.h"

#include <numeric>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// Along one dim of an image in the im2col mode. NVIDIA states no such limit,
/// but an H200 has faulted on a model with longer signals.
constexpr int64_t kMaxWalkedPixels = 32000;

static bool mustBeKMajor(const Problem &problem) {
  return problem.element.isF32();
}

/// The batch dims along which the operand changes, innermost first.
static SmallVector<unsigned> getBatchAxes(const Operand &operand) {
  SmallVector<View> views = getViewsRead(operand.buffer);
  bool isView = getView(operand.buffer).has_value();
  SmallVector<unsigned> axes;
  for (unsigned axis :
       llvm::reverse(llvm::seq<unsigned>(operand.getBatch().size())))
    if (operand.getBatch()[axis] != 1 &&
        !(isView && views[0].getStride(axis) == 0))
      axes.push_back(axis);
  return axes;
}

/// The operand where it lies, if TMA can read it there.
static std::optional<Strided> describeInPlace(const Problem &problem,
                                              TmaLoader::Source source) {
  const Operand &operand = source.operand;
  if (source.isSplit || (mustBeKMajor(problem) && !operand.isKMajor))
    return std::nullopt;
  unsigned rank = operand.getBatch().size() + 2;
  unsigned inner = operand.isKMajor == operand.isA ? rank - 1 : rank - 2;
  SmallVector<unsigned> axes = {inner, 2 * rank - 3 - inner};
  axes.append(getBatchAxes(operand));
  return getStrided(operand.buffer, axes, problem.multiples);
}

/// The channels that one copy moves. A step along K is whole copies.
static int64_t getCopiedChannels(const Problem &problem,
                                 const Windows &windows) {
  return std::gcd(windows.channels, kStepBytes / problem.elementBytes);
}

static std::optional<Strided> describeImage(const Problem &problem,
                                            const Windows &windows) {
  auto axes = llvm::to_vector(
      llvm::reverse(llvm::seq<unsigned>(windows.axes.size() + 2)));
  return getStrided(windows.image, axes, problem.multiples);
}

/// Whether the pixels of a tile are always adjacent in one row of the image. A
/// tap is then an ordinary box.
static bool areBoxes(const Windows &windows) {
  constexpr int64_t kTallestTile = 256;
  Exprs pixels = windows.getPixels();
  return windows.axes.size() == 1 && windows.axes[0].stride == 1 &&
         (pixels[0] == 1 || pixels[1].isMultipleOf(kTallestTile));
}

static ArrayRef<Expr> getSpatialDims(const Windows &windows) {
  return windows.image.getType().getShape().drop_front().drop_back();
}

/// The windows that the operand is, if TMA can read them from their image.
static std::optional<Windows> findWindows(const Problem &problem,
                                          TmaLoader::Source source) {
  constexpr int64_t kMaxStride = 8;
  std::optional<Windows> windows = Windows::find(source.operand.buffer);
  if (!windows || !source.operand.isA || windows->axes.size() > 3 ||
      getCopiedChannels(problem, *windows) * problem.elementBytes <
          kSectorBytes ||
      describeInPlace(problem, source) || !describeImage(problem, *windows))
    return std::nullopt;
  if (areBoxes(*windows))
    return windows;
  // A guard bounds a symbolic image, but a signal is often too long for that.
  int64_t unknown = windows->axes.size() == 1 ? INT64_MAX : 0;
  for (const Expr &size : getSpatialDims(*windows))
    if (size.getConstant().value_or(unknown) > kMaxWalkedPixels)
      return std::nullopt;
  // The spatial dims share 16 bits for each corner, and for the offsets.
  auto bits = unsigned(16 / windows->axes.size());
  for (const Windows::Axis &axis : windows->axes)
    if (axis.stride > kMaxStride || !llvm::isIntN(bits, -axis.before) ||
        !llvm::isIntN(bits, axis.after - axis.getReach()) ||
        !llvm::isUIntN(bits, axis.getReach()))
      return std::nullopt;
  return windows;
}

static Value buildWindowMap(const Problem &problem, const Windows &windows,
                            int64_t pixels) {
  int64_t channels = getCopiedChannels(problem, windows);
  SmallVector<int64_t> box = {channels, pixels}, steps, lower, upper;
  if (areBoxes(windows)) {
    box.push_back(1);
  } else {
    for (const Windows::Axis &axis : llvm::reverse(windows.axes)) {
      steps.push_back(axis.stride);
      lower.push_back(-axis.before);
      upper.push_back(axis.after - axis.getReach());
    }
  }
  Strided image = *describeImage(problem, windows);
  MatmulOp op = problem.op;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  return TensorMapOp::create(
      b, b.getType<TensorMapType>(), image.base, image.offset, image.extents,
      image.strides, box,
      b.getAttr<SwizzleAttr>(channels * problem.elementBytes),
      /*rounds_to_tf32=*/problem.element.isF32() && !problem.isCompensated(),
      steps, lower, upper);
}

/// Packed rows are padded to whole cache lines, or if short, to whole sectors.
static int64_t getPackedAlignment(const Problem &problem, const Expr &width) {
  int64_t bytes =
      width.getConstant().value_or(INT32_MAX) * problem.elementBytes;
  return bytes > 2 * kLineBytes ? kLineBytes : kSectorBytes;
}

/// Builds the kernel that packs the operand, and returns its planes.
static SmallVector<Strided, 1> pack(const Problem &problem,
                                    TmaLoader::Source source, bool isKMajor) {
  const Operand &operand = source.operand;
  SmallVector<unsigned> batchAxes = getBatchAxes(operand);
  Expr width = isKMajor ? problem.k : operand.rows;
  int64_t unit = getPackedAlignment(problem, width) / problem.elementBytes;
  Exprs shape;
  for (unsigned axis : llvm::reverse(batchAxes))
    shape.push_back(operand.getBatch()[axis]);
  shape.append(
      {isKMajor ? operand.rows : problem.k, ceilDiv(width, unit) * unit});

  MatmulOp op = problem.op;
  OpBuilder builder(op);
  SmallVector<Strided, 1> planes;
  while (planes.size() < (source.isSplit ? 2 : 1))
    planes.push_back(
        getDense(ScratchOp::create(builder, op.getLoc(),
                                   BufferType::get(shape, problem.element)),
                 width));

  auto buildElement = [&](ImplicitLocOpBuilder &b, ValueRange at) -> Value {
    IndexScope scope;
    Exprs index = scope.getExprs(at), batch(operand.getBatch().size());
    for (auto [axis, coordinate] : llvm::zip(llvm::reverse(batchAxes), index))
      batch[axis] = coordinate;
    // TMA never reads the padding, so that may repeat the last vector.
    Expr outer = index[index.size() - 2], inner = index.back();
    if (int64_t lanes = problem.getLanes(width); shape.back() != width)
      inner = min(inner / lanes, width / lanes - 1) * lanes + inner % lanes;
    Value value = scope.load(b, b.getLoc(), operand.buffer,
                             isKMajor ? operand.at(batch, outer, inner)
                                      : operand.at(batch, inner, outer));
    if (!source.isSplit)
      return value;
    Tf32Split split = splitIntoTf32(b, value);
    scope.store(b, b.getLoc(), split.low, planes[1].base, index);
    return split.high;
  };
  buildPlainKernel(op, planes[0].base,
                   {.lanes = kVectorBytes / problem.elementBytes,
                    .rows = isKMajor == operand.isKMajor ? 0 : 32},
                   buildElement);
  return planes;
}

bool TmaLoader::canServe(const Operand &operand) {
  // A tensor map has at most five dims.
  return getBatchAxes(operand).size() <= 3;
}

bool TmaLoader::mustPack(const Problem &problem, Source source) {
  return !describeInPlace(problem, source) && !findWindows(problem, source);
}

void TmaLoader::addGuards(const Problem &problem, Source source,
                          SmallVectorImpl<Guard> &guards) {
  std::optional<Windows> windows = findWindows(problem, source);
  if (!windows || areBoxes(*windows))
    return;
  for (const Expr &size : getSpatialDims(*windows))
    if (!size.getConstant())
      guards.push_back({size, Relation::AtMost, kMaxWalkedPixels});
}

int64_t TmaLoader::getAlignment(const Problem &problem, Source source) {
  if (std::optional<Windows> windows = findWindows(problem, source)) {
    // Four copies to a step are as slow as rows that start anywhere.
    int64_t bytes = getCopiedChannels(problem, *windows) * problem.elementBytes;
    return bytes > kSectorBytes ? bytes : kVectorBytes;
  }
  return mustPack(problem, source)
             ? getPackedAlignment(problem, problem.getWidth(source.operand))
             : problem.getRowAlignment(source.operand);
}

Expr TmaLoader::getPackingTime(const Problem &problem, Source source,
                               const CostConstants &c) {
  if (!mustPack(problem, source))
    return 0;
  const Operand &operand = source.operand;
  Expr bytes = operand.rows * problem.k * problem.elementBytes;
  for (unsigned axis : getBatchAxes(operand))
    bytes = bytes * operand.getBatch()[axis];
  bool isAligned = problem.getRowAlignment(operand) >= kVectorBytes;
  Expr moved = bytes * (source.isSplit ? 3 : 2);
  return (moved * (isAligned ? c.packMegabyte : c.packUnalignedMegabyte) +
          max(moved - kCachedBytes, 0) * c.packUncachedMegabyte) /
             kMegabyte +
         c.packStart;
}

Expr TmaLoader::getLineCost(const Problem &problem, Source source,
                            const CostConstants &c) {
  int64_t alignment = getAlignment(problem, source);
  return (alignment == kLineBytes     ? c.wgmmaLine
          : alignment > kSectorBytes  ? c.wgmmaLineOfHalves
          : alignment == kSectorBytes ? c.wgmmaLineOfSectors
                                      : c.wgmmaLineUnaligned) *
         (source.isSplit ? 2 : 1);
}

TmaLoader::TmaLoader(const Problem &problem, Source source, int64_t rows,
                     int64_t sharers)
    : problem(problem),
      kMajor(source.operand.isKMajor || mustBeKMajor(problem)),
      sharers(sharers),
      planes(problem.isCompensated() && !source.operand.isA ? 2 : 1),
      batchAxes(getBatchAxes(source.operand)),
      windows(findWindows(problem, source)) {
  int64_t depth = kStepBytes / problem.elementBytes;
  if (windows) {
    kMajor = true;
    shape = {rows, depth};
    box = {rows, getCopiedChannels(problem, *windows)};
    maps.push_back(buildWindowMap(problem, *windows, rows));
    return;
  }
  std::optional<Strided> inPlace = describeInPlace(problem, source);
  SmallVector<Strided, 1> views = inPlace ? SmallVector<Strided, 1>{*inPlace}
                                          : pack(problem, source, kMajor);

  // A box is one panel of the swizzle. Sharers take whole panels if they can.
  shape = {kMajor ? rows : depth, kMajor ? depth : rows};
  box = {shape[0], std::gcd(shape[1], depth)};
  if (shape[1] / box[1] % sharers != 0)
    box[0] /= sharers;
  SmallVector<int64_t> fullBox = {box[1], box[0]};
  fullBox.resize(2 + batchAxes.size(), 1);

  MatmulOp op = problem.op;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (const Strided &view : views)
    maps.push_back(TensorMapOp::create(
        b, b.getType<TensorMapType>(), view.base, view.offset, view.extents,
        view.strides, fullBox,
        b.getAttr<SwizzleAttr>(box[1] * problem.elementBytes),
        /*rounds_to_tf32=*/problem.element.isF32() &&
            !problem.isCompensated()));
}

void TmaLoader::allocate(KernelBuilder &b, int64_t numStages) {
  stages = numStages;
  tiles = b.allocate({stages * planes, shape[0], shape[1]}, problem.element,
                     box[1] * problem.elementBytes);
}

void TmaLoader::prefetchMaps(KernelBuilder &b) const {
  for (Value map : maps)
    PrefetchMapOp::create(b, map);
}

Exprs TmaLoader::locateWindows(KernelBuilder &b, ArrayRef<Expr> batch,
                               const Expr &row, const Expr &k) const {
  // Past the last tap lie channels that the image lacks, which read as zero.
  Exprs taps = windows->getTaps();
  Expr first = b.let(k), tap = first / windows->channels;
  Expr beyond = b.let(min(tap / product(taps), 1));
  Expr group = (batch.empty() ? 0 : batch[0]) + beyond * windows->groups;
  Exprs index = {group * windows->channels + first % windows->channels};
  // The second tile of a cluster may lie past the last pixel, and the GPU
  // refuses a copy that starts outside its frame.
  Exprs pixels = windows->getPixels();
  Expr pixel = b.let(min(row, max(product(pixels) - 1, 0)));
  llvm::append_range(index, llvm::reverse(windows->getCorner(
                                b.let(delinearize(pixel, pixels)))));
  Exprs within = delinearize(b.let(tap % product(taps)), taps);
  for (auto [at, axis] : llvm::reverse(llvm::zip_equal(within, windows->axes)))
    index.push_back(at * axis.dilation);
  if (areBoxes(*windows))
    index = {index[0], index[1] + index[3], index[2]};
  return index;
}

Exprs TmaLoader::locateBox(KernelBuilder &b, ArrayRef<Expr> batch,
                           const Expr &row, const Expr &k, const Expr &outer,
                           const Expr &inner) const {
  if (windows)
    return locateWindows(b, batch, row, k + inner);
  Exprs index = {(kMajor ? k : row) + inner, (kMajor ? row : k) + outer};
  for (unsigned axis : batchAxes)
    index.push_back(batch[axis]);
  return index;
}

void TmaLoader::prefetch(KernelBuilder &b, ArrayRef<Expr> batch,
                         const Expr &row, const Expr &k) const {
  for (int64_t inner = 0; inner < shape[1]; inner += box[1]) {
    auto [variables, index] =
        b.getScope().getOperands(locateBox(b, batch, row, k, 0, inner));
    PrefetchTileOp::create(b, maps.front(), variables, index);
  }
}

void TmaLoader::issue(KernelBuilder &b, ArrayRef<Expr> batch, const Expr &row,
                      const Expr &k, Value pipeline, const Expr &step,
                      const Expr &sharer) const {
  bool sharesRows = box[0] < shape[0];
  int64_t panels = shape[1] / box[1] / (sharesRows ? 1 : sharers);
  Expr share = sharers == 1 ? 0 : sharer;
  for (int64_t panel : llvm::seq(panels)) {
    Expr outer = sharesRows ? share * box[0] : 0;
    Expr inner = ((sharesRows ? 0 : share * panels) + panel) * box[1];
    IndexScope::Operands from =
        b.getScope().getOperands(locateBox(b, batch, row, k, outer, inner));
    for (auto [plane, map] : llvm::enumerate(maps)) {
      IndexScope::Operands to = b.getScope().getOperands(
          {b.let(step % stages) * planes + int64_t(plane), outer, inner});
      CopyTileOp::create(
          b, map, from.variables, from.exprs, tiles, to.variables, to.exprs,
          pipeline, b.getValue(step), sharers,
          windows && !areBoxes(*windows) ? windows->axes.size() : 0);
    }
  }
}

KernelBuilder::SharedTile TmaLoader::at(const Expr &step,
                                        const Expr &row) const {
  return {tiles,
          {step % stages * planes, kMajor ? row : 0, kMajor ? 0 : row},
          kMajor};
}

void TmaLoader::split(KernelBuilder &b, const Expr &step, const Expr &row,
                      const Expr &lane) const {
  int64_t lanes = kVectorBytes / problem.elementBytes,
          across = shape[1] / lanes;
  Expr high = b.let(step % stages) * planes,
       ownRow = b.let(row + lane / across);
  Expr k = b.let(lane % across) * lanes + Expr::lane();
  // All loads come first, since none could pass a store.
  SmallVector<std::pair<Expr, Value>> vectors;
  for (int64_t below = 0; below < kSplitRows; below += kWarpThreads / across)
    vectors.emplace_back(ownRow + below,
                         b.load(tiles, {high, ownRow + below, k}, lanes));
  for (const auto &[vectorRow, values] : vectors) {
    Tf32Split parts = splitIntoTf32(b, values);
    b.store(parts.high, tiles, {high, vectorRow, k});
    b.store(parts.low, tiles, {high + 1, vectorRow, k});
  }
}
