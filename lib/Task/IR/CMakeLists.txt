hidet_add_library(HidetTaskIR USES_MLIR
  AttentionExamples.cpp
  AttentionOps.cpp
  AttentionSequence.cpp
  BinOps.cpp
  CheckOps.cpp
  ComputeOps.cpp
  Examples.cpp
  IndexScope.cpp
  IndexSyntax.cpp
  KnownAttrs.cpp
  Mapping.cpp
  OrderOps.cpp
  Reducer.cpp
  ReductionOps.cpp
  TaskDialect.cpp
  TaskOps.cpp
  TemplateOps.cpp
  TileOps.cpp
  Windows.cpp
  LINK HidetExprSyntax HidetGraphIR MLIRArithDialect MLIRArithUtils
       MLIRMathDialect MLIRSCFDialect)
