//===- Demo.h - The dialect of this example ---------------------*- C++ -*-===//

#ifndef DEMO_DEMO_H
#define DEMO_DEMO_H

#include "HidetDialect/Conversion/ToTaskInterface.h"
#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Task/IR/TaskOps.h"

#include "DemoDialect.h.inc"
#define GET_OP_CLASSES
#include "DemoOps.h.inc"

#endif // DEMO_DEMO_H
