//===- Problem.cpp - Attention, as its templates see it -------------------===//

#include "Schedule/Attention/Problem.h"
#include "Task/Transforms/AccessAnalysis.h"

using namespace hidet;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// The most columns of results that the registers of a tile hold.
constexpr int64_t kMaxTileWidth = 256;

ScoreOperand::ScoreOperand(Value buffer, bool isMask)
    : buffer(buffer),
      element(cast<BufferType>(buffer.getType()).getElementType()),
      shape(cast<BufferType>(buffer.getType()).getShape()), isMask(isMask) {
  if (auto prologue = buffer.getDefiningOp<PrologueOp>())
    for (auto [dim, index] :
         llvm::zip_equal(shape, prologue.getBody()->getArguments()))
      if (index.use_empty())
        dim = 1;
  isMatrix = shape[2] != 1 && shape[3] != 1 &&
             llvm::any_of(getViewsRead(buffer), [](const View &view) {
               return view.getStride(2) != 0 && view.getStride(3) != 0;
             });
}

int64_t ScoreOperand::getLoadCycles(int64_t area) const {
  if (!isMatrix)
    return area / 32;
  // Rows of an odd length are read element by element.
  return area / (shape[3].isMultipleOf(2) ? 8 : 4);
}

Problem::Problem(AttentionOp op)
    : op(op), dims(getDims(op)), roles(op), depth(*dims.depth.getConstant()),
      width(*dims.width.getConstant()),
      slices(llvm::divideCeilSigned(width, kMaxTileWidth)),
      paddedDepth(llvm::alignToPowerOf2(depth, 16)),
      paddedWidth(llvm::alignToPowerOf2(llvm::divideCeilSigned(width, slices),
                                        slices == 1 ? 16 : 64)),
      element(op.getOutput().getType().getElementType()),
      elementBytes(getElementBytes(element)), isCausal(op.getCausal()),
      hasCache(!op.getCache().empty()), isPaged(graph::isPaged(op)),
      usesTensorCores(op.getMma() != graph::MmaMode::Simt),
      isCompensated(element.isF32() && op.getMma() != graph::MmaMode::Tf32) {
  for (auto [position, buffer] : llvm::enumerate(roles.all))
    operands.emplace_back(buffer, position >= roles.inputs.size());
  auto getShape = [](Value buffer) {
    return cast<BufferType>(buffer.getType()).getShape();
  };
  newRows = getShape(op.getKey())[2];
  sequences = dims.batch;
  if (!isPaged)
    return;
  page = getShape(op.getCache()[graph::kCachedKeys])[2].getConstantTerm();
  window = graph::getWindow(op);
  sequences = getShape(op.getCache()[graph::kCacheTable])[0];
}

std::optional<std::string> Problem::findRefusal(AttentionOp op) {
  if (op.getOutput().getType().getElementType().isF64())
    return "the templates of attention take only f16, bf16 and f32";
  graph::AttentionDims dims = getDims(op);
  for (const Expr &size : {dims.depth, dims.width})
    if (int64_t constant = size.getConstant().value_or(0);
        constant < 1 || constant > 512)
      return "a head's size is not a constant from 1 to 512";
  for (const Expr &dim : dims.getScoreShape()) {
    if (dim == 0)
      return "an operand is empty";
    // TMA's coordinates have 32 bits.
    if (dim.getConstant().value_or(0) > (int64_t(1) << 30))
      return "a dim is above 2^30";
  }
  return std::nullopt;
}

Expr Problem::getMeanKeys(int64_t rows) const {
  if (isPaged) {
    Expr keys = 1024 + (isCausal && rows > 1 ? getSpareQueries() / 2 : 0);
    return window ? min(keys, window + rows) : keys;
  }
  Expr keys = hasCache ? max(dims.keys / 4, dims.queries) : dims.keys;
  return isCausal ? max(keys - max(dims.queries - rows, 0) / 2, 1) : keys;
}

void Problem::keepForTypicalSteps(MutableArrayRef<Proposal> proposals,
                                  const Architecture &architecture) const {
  for (Proposal &proposal : proposals)
    proposal.isEssential = false;
  // The queries and the sequences.
  for (auto [queries, count] :
       {std::pair(1, 1), {4, 4}, {64, 64}, {2048, 1}, {2048, 64}}) {
    Bindings step{.symbols = {}, .processors = architecture.typicalProcessors};
    for (auto [dim, size] : {std::pair(&dims.queries, queries),
                             {&sequences, count},
                             {&newRows, queries - count}})
      if (const Expr::Atom *atom = dim->getAtom();
          atom && atom->kind == Expr::Kind::Symbol)
        step.symbols.try_emplace(atom->name, size);
    Proposal *best = nullptr;
    int64_t least = INT64_MAX;
    for (Proposal &proposal : proposals) {
      int64_t cost = proposal.cost.evaluate(step).value_or(INT64_MAX);
      if (cost < least &&
          llvm::all_of(
              proposal.guards,
              [&](const Guard &guard) { return guard.holdsFor(step); })) {
        best = &proposal;
        least = cost;
      }
    }
    if (best)
      best->isEssential = true;
  }
}

Exprs Problem::getMaskShape() const {
  Exprs shape(4, 1);
  for (const ScoreOperand &operand : operands)
    for (auto [dim, own] : llvm::zip_equal(shape, operand.shape))
      if (operand.isMask && own != 1)
        dim = own;
  return shape;
}
