hidet_add_library(HidetPlanTransforms USES_MLIR
  FindWeights.cpp
  FreeBuffers.cpp
  MarkWeights.cpp
  PlaceBarriers.cpp
  RemoveCopies.cpp
  LINK HidetPlanIR HidetTaskTransforms MLIRPass)
