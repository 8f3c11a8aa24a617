# hidet-c/Runtime.h and Sequences.h. It links no MLIR.
hidet_add_library(HidetCRuntime
  Runtime/Boundary.cpp
  Runtime/Call.cpp
  Runtime/Functions.cpp
  Runtime/Names.cpp
  Runtime/Objects.cpp
  Runtime/Options.cpp
  Runtime/Requests.cpp
  Runtime/Result.cpp
  Runtime/Sequences.cpp
  Runtime/Turns.cpp
  Runtime/Weights.cpp
  LINK HidetEngine)

# hidet-c/Compiler.h
hidet_add_library(HidetCCompiler USES_MLIR
  Compiler/Builder.cpp
  Compiler/Inspect.cpp
  Compiler/Model.cpp
  Compiler/Snapshot.cpp
  LINK HidetCRuntime HidetEngineCompiler)
