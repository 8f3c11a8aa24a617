hidet_add_library(HidetPipelines USES_MLIR
  ApplyExtensions.cpp
  KeepSource.cpp
  MergeEqualOps.cpp
  Pipelines.cpp
  Registration.cpp
  LINK HidetBridge
       HidetExpandMath HidetGPUToLLVM HidetGraphToTask HidetGraphTransforms
       HidetPlanTransforms HidetSchedule HidetTarget HidetTaskToGPU HidetTaskToNVVM HidetTaskToPlan
       MLIRBuiltinToLLVMIRTranslation MLIRGPUToLLVMIRTranslation
       MLIRLLVMToLLVMIRTranslation MLIRNVVMTarget MLIRNVVMToLLVM
       MLIRNVVMToLLVMIRTranslation MLIRReconcileUnrealizedCasts MLIRTransforms)
