//===- ToTaskInterface.h - How an anchor becomes a task's -------*- C++ -*-===//

#ifndef HIDETDIALECT_CONVERSION_TOTASKINTERFACE_H
#define HIDETDIALECT_CONVERSION_TOTASKINTERFACE_H

#include "HidetDialect/Support/Expr.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

#include "HidetDialect/Conversion/ToTaskInterface.h.inc"

#endif // HIDETDIALECT_CONVERSION_TOTASKINTERFACE_H
