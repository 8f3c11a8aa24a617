hidet_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name Conversion")
hidet_tablegen_each(op-interface ToTaskInterface)
