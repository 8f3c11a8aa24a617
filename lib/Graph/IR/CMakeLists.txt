hidet_add_library(HidetGraphIR USES_MLIR
  AttentionOps.cpp
  AttrTable.cpp
  Broadcasting.cpp
  CheckedOp.cpp
  ControlOps.cpp
  Elements.cpp
  ElementwiseOps.cpp
  Formulas.cpp
  GatherOps.cpp
  GraphDialect.cpp
  GraphInterfaces.cpp
  GraphOps.cpp
  IndexingOps.cpp
  KnownAttrs.cpp
  MatmulOp.cpp
  PlainSyntax.cpp
  ReductionOps.cpp
  RequireOp.cpp
  Scalar.cpp
  Shapes.cpp
  StateOps.cpp
  UpdateOp.cpp
  ViewOps.cpp
  WindowOps.cpp
  LINK HidetExprSyntax MLIRArithDialect MLIRDialectUtils MLIRInferTypeOpInterface
       MLIRMathDialect)
