hidet_add_library(HidetPlanIR USES_MLIR
  Entry.cpp
  PlanOps.cpp
  LINK HidetTaskIR)
