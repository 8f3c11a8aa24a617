hidet_add_library(HidetFormat
  Commands.cpp
  Elements.cpp
  FileKinds.cpp
  MappedFile.cpp
  ModelFile.cpp
  Npy.cpp
  Phases.cpp
  PlanFormat.cpp
  Safetensors.cpp
  Tensor.cpp
  Validation.cpp
  Version1.cpp
  Zip.cpp
  LINK HidetSupport LLVMTargetParser
       $<BUILD_INTERFACE:${HIDET_ZLIB}> $<INSTALL_INTERFACE:ZLIB::ZLIB>)
target_include_directories(HidetFormat SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
