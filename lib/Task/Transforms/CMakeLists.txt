hidet_add_library(HidetTaskTransforms USES_MLIR
  AccessAnalysis.cpp
  BatchStores.cpp
  BatchTasks.cpp
  DrawMappings.cpp
  FewRows.cpp
  HoistChecks.cpp
  HoistLoads.cpp
  InlineVirtualBuffers.cpp
  PrefetchWeights.cpp
  StreamWeights.cpp
  UnrollMappings.cpp
  Widening.cpp
  LINK HidetTaskIR MLIRFuncDialect MLIRPass MLIRTransformUtils MLIRVectorDialect)
