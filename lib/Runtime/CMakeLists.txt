hidet_add_library(HidetRuntime
  Arena.cpp
  Comparison.cpp
  Cuda/Assertion.cpp
  Cuda/Condition.cpp
  Cuda/CudaDevice.cpp
  Cuda/CudaKernel.cpp
  Cuda/Driver.cpp
  Cuda/GraphBuilder.cpp
  Cuda/GraphOwners.cpp
  Cuda/PrimaryContext.cpp
  Cuda/StreamOrder.cpp
  Device.cpp
  Executor.cpp
  ExecutorParts.cpp
  HostMemoryDevice.cpp
  Instance.cpp
  Preparation.cpp
  Program.cpp
  RandomTensor.cpp
  Reports.cpp
  Residents.cpp
  Run.cpp
  SavedModel.cpp
  Scratch.cpp
  Sequences/DecodeLoop.cpp
  Sequences/Decoder.cpp
  Sequences/Helper.cpp
  Sequences/KeyValueCache.cpp
  Sequences/SequenceStore.cpp
  Sequences/StateStore.cpp
  Serving/Batcher.cpp
  Serving/Job.cpp
  Serving/PagePool.cpp
  Serving/PagedCache.cpp
  Serving/StepLayout.cpp
  Serving/StepRunner.cpp
  Symbols.cpp
  WeightPool.cpp
  LINK HidetFormat ${CMAKE_DL_LIBS})

# Apart from the rest, because it needs LLVM's JIT linker.
hidet_add_library(HidetHostRuntime
  Host/HostDevice.cpp
  Host/ObjectLoader.cpp
  Host/SavePrepared.cpp
  Host/ThreadPool.cpp
  LINK HidetRuntime LLVMOrcJIT)
