//===- StateOps.cpp - Reading and writing state ---------------------------===//

#include "HidetDialect/Graph/IR/StateOps.h"

#include "Graph/IR/Registration.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/StateOps.cpp.inc"

void graph::registerStateOps(Dialect &dialect) {
  addOpsTo<ReadOp, WriteOp>(dialect);
}
