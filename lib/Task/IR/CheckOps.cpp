//===- CheckOps.cpp - Conditions on data ----------------------------------===//

#include "HidetDialect/Task/IR/CheckOps.h"

#include "Graph/IR/Registration.h"
#include "Task/IR/IndexSyntax.h"
#include "Task/IR/Registration.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

LogicalResult CheckOp::verify() {
  return failure(
      failed(verifyReadable(*this, getSource())) ||
      failed(verifyExprs(*this, getDims())) ||
      failed(graph::verifyCheck(*this, getKind(), getDims(),
                                getSource().getType().getElementType())));
}

BufferType ReportOp::getBufferType(MLIRContext *context) {
  return BufferType::get(Exprs{2}, IntegerType::get(context, 64));
}

LogicalResult ReportOp::verify() {
  if (BufferType expected = getBufferType(getContext()); getType() != expected)
    return emitOpError("has the type ")
           << getType() << ", expected " << expected;
  return failure(failed(verifyExprs(*this, getDims())) ||
                 failed(graph::verifyCheck(*this, getKind(), getDims(),
                                           getType().getElementType())));
}

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/CheckOps.cpp.inc"

void task::registerCheckOps(Dialect &dialect) {
  graph::addOpsTo<CheckOp, ReportOp>(dialect);
}
