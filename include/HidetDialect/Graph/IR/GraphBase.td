//===- GraphBase.td - Base classes of hgraph's ops ---------*- tablegen -*-===//

#ifndef HIDETDIALECT_GRAPH_IR_GRAPHBASE_TD
#define HIDETDIALECT_GRAPH_IR_GRAPHBASE_TD

include "HidetDialect/Graph/IR/GraphAttrs.td"
include "HidetDialect/Graph/IR/GraphInterfaces.td"
include "HidetDialect/Graph/IR/GraphTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// `Graph_NamedDims` checks these, with messages that say how to mend a type.
def Graph_Tensor : Type<CPred<"true">, "ranked tensor with named dims">;

class Graph_Op<string mnemonic, list<Trait> traits = []>
    : Op<Graph_Dialect, mnemonic, [Pure, Graph_NamedDims] # traits>;

def Graph_InfersType : TraitList<[
  Graph_InferredType, DeclareOpInterfaceMethods<InferTypeOpInterface>]>;

// The op reads each operand at one index per element.
class Graph_MapsIndices<list<string> methods = []>
    : DeclareOpInterfaceMethods<Graph_ComputeOpInterface,
        ["getOperandIndex", "getCost"] # methods>;

#endif // HIDETDIALECT_GRAPH_IR_GRAPHBASE_TD
