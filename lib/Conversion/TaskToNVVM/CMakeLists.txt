hidet_add_library(HidetTaskToNVVM USES_MLIR
  Emitter.cpp
  F64Mma.cpp
  Fma.cpp
  Fragments.cpp
  Memory.cpp
  MmaSync.cpp
  Synchronization.cpp
  TaskToNVVM.cpp
  Wgmma.cpp
  LINK HidetTaskTransforms MLIRGPUDialect MLIRNVVMDialect MLIRSCFTransforms)
