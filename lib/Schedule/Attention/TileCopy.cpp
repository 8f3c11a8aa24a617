//===- TileCopy.cpp - Rows on their way to shared memory ------------------===//

#include "Schedule/Attention/TileCopy.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

Value attention::allocateTiles(KernelBuilder &b, const Problem &problem,
                               ArrayRef<int64_t> shape) {
  return b.allocate(
      shape, problem.element,
      std::gcd<int64_t>(shape.back() * problem.elementBytes, 128));
}

void attention::copyRows(KernelBuilder &b, const Problem &problem,
                         const Expr &worker, int64_t workers, Value source,
                         Value target, ArrayRef<Expr> corner,
                         function_ref<RowSource(const Expr &)> findRow) {
  ArrayRef<int64_t> shape =
      cast<SharedType>(target.getType()).getShape().take_back(2);
  int64_t used =
      cast<BufferType>(source.getType()).getShape().back().getConstantTerm();
  int64_t lanes = problem.getLanes(used);
  int64_t vectors = shape[1] / lanes, across = std::gcd(vectors, workers);
  int64_t down = std::min(workers / across, shape[0]);
  Mapping copies =
      repeat({shape[0] / down, vectors / across}) * spatial({down, across});
  auto copyVector = [&](const Exprs &at) {
    auto [index, isValid] = findRow(at[0]);
    Expr column = at[1] * lanes;
    isValid =
        b.both(isValid, b.isInside(index.back() + column, used, shape[1]));
    column = column + Expr::lane();
    index.back() = index.back() + column;
    Exprs place(corner);
    place.append({at[0], column});
    auto from = b.getScope().getOperands(index);
    auto to = b.getScope().getOperands(place);
    CopyAsyncOp::create(b, source, from.variables, from.exprs, target,
                        to.variables, to.exprs, lanes, isValid);
  };
  b.when(b.isInside(worker, down * across, workers),
         [&] { b.forEach(copies, worker, copyVector); });
}
