//===- CheckKinds.td - What is asked of an integer ---------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_CHECKKINDS_TD
#define HIDETDIALECT_GRAPH_IR_CHECKKINDS_TD

include "mlir/IR/EnumAttr.td"

def Graph_CheckKind : I32EnumAttr<"CheckKind", "kind of check", [
    I32EnumAttrCase<"Index", 0, "index">,
    I32EnumAttrCase<"Position", 1, "position">,
    I32EnumAttrCase<"Divisor", 2, "divisor">]> {
  let cppNamespace = "::hidet::graph";
}

#endif // HIDETDIALECT_GRAPH_IR_CHECKKINDS_TD
