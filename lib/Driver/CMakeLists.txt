hidet_add_library(HidetDriver
  Benchmark.cpp
  Bytecode.cpp
  Candidates.cpp
  Check.cpp
  Driver.cpp
  Execution.cpp
  Feeds.cpp
  Generation.cpp
  Labels.cpp
  Outputs.cpp
  Placement.cpp
  Profile.cpp
  Saving.cpp
  Session.cpp
  TensorWatch.cpp
  LINK HidetCompiler HidetHostRuntime HidetSimulator HidetTuner)
