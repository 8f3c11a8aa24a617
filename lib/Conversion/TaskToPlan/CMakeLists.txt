hidet_add_library(HidetTaskToPlan USES_MLIR
  TaskToPlan.cpp
  LINK HidetGraphTransforms HidetPlanIR)
