# From a plan to something that runs. It links no MLIR.
hidet_add_library(HidetEngine
  Devices.cpp
  Executable.cpp
  Instruments/Benchmark.cpp
  Instruments/Floor.cpp
  Instruments/Labels.cpp
  Instruments/Profile.cpp
  Instruments/TensorFolder.cpp
  Instruments/TensorWatch.cpp
  Sequences.cpp
  LINK HidetHostRuntime HidetTuner)

# From a model and options to a plan with its weights.
hidet_add_library(HidetEngineCompiler
  Compiler/Compilation.cpp
  Compiler/Devices.cpp
  Compiler/WeightSource.cpp
  LINK HidetCompiler HidetEngine HidetSimulator)
