add_custom_target(HidetBuildId
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
          -DLLVM_VERSION=${LLVM_PACKAGE_VERSION}
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/BuildId.h
          -P ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake
  BYPRODUCTS BuildId.h)

hidet_add_library(HidetCompiler USES_MLIR
  Decisions.cpp
  Helpers/Helpers.cpp
  Helpers/MoveRows.cpp
  Helpers/Sampler.cpp
  Helpers/StepGraphs.cpp
  Helpers/TopK.cpp
  Lowering.cpp
  Model.cpp
  LINK HidetImport HidetPipelines HidetRuntime HidetSimulatorLowering MLIRParser)
add_dependencies(HidetCompiler HidetBuildId)
target_include_directories(HidetCompiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
