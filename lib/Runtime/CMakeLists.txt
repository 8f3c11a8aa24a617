hidet_add_library(HidetRuntime
  Arena.cpp
  Comparison.cpp
  Cuda/Assertion.cpp
  Cuda/CudaDevice.cpp
  Cuda/CudaKernel.cpp
  Cuda/Driver.cpp
  Cuda/GraphOwners.cpp
  Cuda/PrimaryContext.cpp
  Cuda/StreamOrder.cpp
  Device.cpp
  Elements.cpp
  Executor.cpp
  FileKinds.cpp
  HostMemoryDevice.cpp
  Instance.cpp
  MappedFile.cpp
  Npy.cpp
  Program.cpp
  RandomTensor.cpp
  Reports.cpp
  Residents.cpp
  Safetensors.cpp
  Saved/PlanFormat.cpp
  Saved/Preparation.cpp
  Saved/SavedModel.cpp
  Saved/Validation.cpp
  Sequences/DecodeLoop.cpp
  Sequences/Decoder.cpp
  Sequences/Helpers.cpp
  Sequences/KeyValueCache.cpp
  Sequences/SequenceStore.cpp
  Sequences/StateStore.cpp
  Symbols.cpp
  Tensor.cpp
  WeightPool.cpp
  Zip.cpp
  LINK HidetSupport LLVMTargetParser ${CMAKE_DL_LIBS}
       $<BUILD_INTERFACE:${HIDET_ZLIB}> $<INSTALL_INTERFACE:ZLIB::ZLIB>)
target_include_directories(HidetRuntime SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})

# Apart from the rest, because it needs LLVM's JIT linker.
hidet_add_library(HidetHostRuntime
  Host/HostDevice.cpp
  Host/ObjectLoader.cpp
  Host/SavePrepared.cpp
  Host/ThreadPool.cpp
  LINK HidetRuntime LLVMOrcJIT)
