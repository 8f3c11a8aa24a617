//===- SampleModes.td - Reading between elements -----------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_SAMPLEMODES_TD
#define HIDETDIALECT_GRAPH_IR_SAMPLEMODES_TD

include "mlir/IR/EnumAttr.td"

def Graph_Interpolation : I32EnumAttr<"Interpolation", "interpolation", [
    I32EnumAttrCase<"Nearest", 0, "nearest">,
    I32EnumAttrCase<"Linear", 1, "linear">,
    I32EnumAttrCase<"Cubic", 2, "cubic">]> {
  let cppNamespace = "::hidet::graph";
}

def Graph_Outside : I32EnumAttr<"Outside", "what lies outside", [
    I32EnumAttrCase<"Zeros", 0, "zeros">,
    I32EnumAttrCase<"Edge", 1, "edge">,
    I32EnumAttrCase<"Reflect", 2, "reflect">,
    I32EnumAttrCase<"Symmetric", 3, "symmetric">]> {
  let cppNamespace = "::hidet::graph";
}

#endif // HIDETDIALECT_GRAPH_IR_SAMPLEMODES_TD
