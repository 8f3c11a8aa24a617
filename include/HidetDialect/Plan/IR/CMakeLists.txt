hidet_tablegen(PlanDialect.td
  PlanDialect.h.inc "-gen-dialect-decls -dialect=hplan"
  PlanDialect.cpp.inc "-gen-dialect-defs -dialect=hplan"
  PlanEnums.h.inc -gen-enum-decls
  PlanEnums.cpp.inc -gen-enum-defs
  PlanTypes.h.inc "-gen-typedef-decls -typedefs-dialect=hplan"
  PlanTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=hplan")
hidet_tablegen_each(op PlanOps)
