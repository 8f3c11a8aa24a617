//===- ToTaskInterface.td - How an anchor becomes a task's -*- tablegen -*-===//

#ifndef HIDETDIALECT_CONVERSION_TOTASKINTERFACE_TD
#define HIDETDIALECT_CONVERSION_TOTASKINTERFACE_TD

include "mlir/IR/OpBase.td"

def ToTaskOpInterface : OpInterface<"ToTaskOpInterface"> {
  let cppNamespace = "::hidet";
  let description = [{
    An anchor of a graph that says what stands for it in a task. That is an op
    with `hidet::task::AnchorOpInterface`, of `htask` or of any other dialect.
  }];
  let methods = [
    InterfaceMethod<[{
        Builds the task's anchor, which reads `sources` and writes
        `destination`. These buffers have the shapes of the op's canonical form,
        and may be prologues and an epilogue. Fails after an error.
      }],
      "::llvm::LogicalResult", "buildAnchor",
      (ins "::mlir::ImplicitLocOpBuilder &":$builder,
           "::mlir::ValueRange":$sources, "::mlir::Value":$destination)>,
    InterfaceMethod<[{
        How many terms are summed for one element of the result. Checks derive
        their tolerance from it, and profiles their count of operations.
      }],
      "::hidet::Expr", "getSumLength", (ins), "", "return 1;">,
  ];
}

#endif // HIDETDIALECT_CONVERSION_TOTASKINTERFACE_TD
