hidet_tablegen(GraphAttrs.td
  GraphEnums.h.inc -gen-enum-decls
  GraphEnums.cpp.inc -gen-enum-defs
  GraphAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=hgraph"
  GraphAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=hgraph")
hidet_tablegen(GraphTypes.td
  GraphTypes.h.inc "-gen-typedef-decls -typedefs-dialect=hgraph"
  GraphTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=hgraph")
hidet_tablegen_each(dialect GraphDialect)
hidet_tablegen_each(enum SampleModes)
hidet_tablegen_each(op GroupNormOp SampleOp)
hidet_tablegen_each(op-interface GraphInterfaces IndexingInterfaces)
hidet_tablegen_each(op GraphOps ElementwiseOps ReductionOps IndexingOps
  WindowOps AttentionOps CheckedOp RequireOp StateOps ControlOps UpdateOp)
hidet_tablegen_each(op BitcastOp SearchOp BinOps OrderOps)
hidet_tablegen_each(op GroupedMatmulOp)
hidet_tablegen_each(enum CheckKinds ReductionKinds PadModes)
