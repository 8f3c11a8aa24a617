llvm_map_components_to_libnames(back_ends
  NVPTXCodeGen NVPTXDesc NVPTXInfo nativecodegen Passes)

hidet_add_library(HidetTarget USES_MLIR
  CodeGeneration.cpp
  Passes.cpp
  PlanBuilder.cpp
  Workarounds.cpp
  LINK HidetFormat HidetGraphTransforms HidetPlanIR MLIRGPUDialect MLIRNVVMDialect
       MLIRTargetLLVMIRExport ${back_ends})
