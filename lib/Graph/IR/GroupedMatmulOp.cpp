//===- GroupedMatmulOp.cpp - Products of groups of rows -------------------===//

#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"

#include "Graph/IR/Pairs.h"
#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static LogicalResult verifyOperands(GroupedMatmulOp::Adaptor op,
                                    EmitErrorFn emitError) {
  for (auto [name, operand, rank] : {std::tuple("a", op.getA(), size_t(2)),
                                     {"b", op.getB(), 3},
                                     {"ends", op.getEnds(), 1}})
    if (size_t found = shapeOf(operand).size(); found != rank)
      return emitError() << "operand `" << name << "` has rank " << found
                         << "; it must be " << rank;
  Type element = getElementTypeOrSelf(op.getA());
  if (Type other = getElementTypeOrSelf(op.getB()); other != element)
    return emitError() << "operand `b` has the element type " << other
                       << "; it must be " << element << ", as that of `a`";
  if (element.isInteger(1))
    return emitError() << "operands have the unsupported element type "
                       << element
                       << "; it must be a float, i8 to i64 or ui8 to ui64";
  if (Type integer = getElementTypeOrSelf(op.getEnds());
      !integer.isSignlessInteger(32) && !integer.isSignlessInteger(64))
    return emitError() << "operand `ends` has the element type " << integer
                       << "; it must be i32 or i64";
  return success();
}

Type GroupedMatmulOp::inferType(Adaptor op, EmitErrorFn emitError) {
  if (failed(verifyOperands(op, emitError)))
    return {};
  Exprs a = shapeOf(op.getA()), b = shapeOf(op.getB());
  if (op.getTransposeB())
    std::swap(b[1], b[2]);
  if (a[1] != b[1]) {
    emitError() << "sums over a dim of " << a[1].str() << " in `a` and of "
                << b[1].str() << " in `b`; they must be equal";
    return {};
  }
  if (Expr ends = shapeOf(op.getEnds())[0]; ends != b[0] || ends == 0) {
    emitError() << "has " << ends.str() << " ends and " << b[0].str()
                << " matrices in `b`; they must be equal, and at least 1";
    return {};
  }
  return getPairedType({a[0], b[2]}, getElementTypeOrSelf(op.getA()),
                       op.getAttributes(), emitError);
}

/// The form is `[M, K] x [G, K, N]`.
CanonicalForm GroupedMatmulOp::getCanonicalForm() {
  auto asItIs = [](Value tensor) {
    return View{shapeOf(tensor), makeVariables(shapeOf(tensor).size())};
  };
  View b = asItIs(getB());
  if (getTransposeB()) {
    std::swap(b.shape[1], b.shape[2]);
    std::swap(b.index[1], b.index[2]);
  }
  return {{asItIs(getA()), b, asItIs(getEnds())}, asItIs(getResult())};
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/GroupedMatmulOp.cpp.inc"

void graph::registerGroupedMatmulOp(Dialect &dialect) {
  addOpsTo<GroupedMatmulOp>(dialect);
}
