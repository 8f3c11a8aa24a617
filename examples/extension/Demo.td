//===- Demo.td - A dialect of an op and an anchor ----------*- tablegen -*-===//

include "HidetDialect/Conversion/ToTaskInterface.td"
include "HidetDialect/Graph/IR/GraphBase.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "HidetDialect/Task/IR/TaskInterfaces.td"

def Demo_Dialect : Dialect {
  let name = "demo";
  let cppNamespace = "::demo";
}

def Demo_SnakeOp : Op<Demo_Dialect, "snake", [
    Pure, SameOperandsAndResultType, Graph_NamedDims,
    Graph_MapsIndices<["getResultIndex"]>]> {
  let summary = "The periodic activation x + sin(x)^2";
  let arguments = (ins RankedTensorOf<[F16, BF16, F32, F64]>:$input);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Demo_DistanceOp : Op<Demo_Dialect, "distance", [
    Pure, Graph_NamedDims, DeclareOpInterfaceMethods<Graph_AnchorOpInterface>,
    DeclareOpInterfaceMethods<ToTaskOpInterface, ["getSumLength"]>]> {
  let summary = "The L1 distance of each row of [M, K] to each row of [N, K]";
  let arguments = (ins 2DTensorOf<[F32]>:$x, 2DTensorOf<[F32]>:$y);
  let results = (outs 2DTensorOf<[F32]>:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Demo_DistanceIntoOp : Op<Demo_Dialect, "distance_into", [
    DeclareOpInterfaceMethods<Task_AnchorOpInterface>]> {
  let summary = "The same in a task, on buffers";
  let arguments = (ins Task_Buffer:$x, Task_Buffer:$y, Task_Buffer:$output);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
  let hasVerifier = 1;
}
