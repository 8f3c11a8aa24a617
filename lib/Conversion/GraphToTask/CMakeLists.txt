hidet_add_library(HidetGraphToTask USES_MLIR
  Anchors.cpp
  GraphToTask.cpp
  Origin.cpp
  ScalarFunction.cpp
  Spans.cpp
  Subgraph.cpp
  TaskBuilder.cpp
  Templates.cpp
  Unfolding.cpp
  LINK HidetGraphTransforms HidetPlanIR MLIRSCFDialect)
