hidet_add_library(HidetDriver
  Bytecode.cpp
  Candidates.cpp
  Check.cpp
  Driver.cpp
  Execution.cpp
  Feeds.cpp
  Generation.cpp
  Outputs.cpp
  Placement.cpp
  Session.cpp
  LINK HidetEngineCompiler)
