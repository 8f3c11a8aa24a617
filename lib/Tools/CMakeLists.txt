hidet_add_library(HidetTools USES_MLIR
  CommandLine.cpp
  MlirTools.cpp
  Run.cpp
  Translate.cpp
  LINK HidetDriver MLIRBytecodeWriter MLIRLspServerLib MLIROptLib LLVMSupportLSP)
set_source_files_properties(Run.cpp PROPERTIES
  COMPILE_DEFINITIONS HIDET_VERSION="${PROJECT_VERSION}")
