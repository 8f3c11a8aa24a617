hidet_tablegen(TaskDialect.td
  TaskDialect.h.inc "-gen-dialect-decls -dialect=htask"
  TaskDialect.cpp.inc "-gen-dialect-defs -dialect=htask"
  TaskEnums.h.inc -gen-enum-decls
  TaskEnums.cpp.inc -gen-enum-defs
  TaskAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=htask"
  TaskAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=htask"
  TaskTypes.h.inc "-gen-typedef-decls -typedefs-dialect=htask"
  TaskTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=htask")
hidet_tablegen(ReductionBase.td
  ReductionEnums.h.inc -gen-enum-decls
  ReductionEnums.cpp.inc -gen-enum-defs
  ReductionInterfaces.h.inc -gen-op-interface-decls
  ReductionInterfaces.cpp.inc -gen-op-interface-defs)
hidet_tablegen_each(op BinOps OrderOps)
hidet_tablegen_each(op-interface TaskInterfaces)
hidet_tablegen_each(op TaskOps TileOps ReductionOps TemplateOps AttentionOps
  CheckOps)
