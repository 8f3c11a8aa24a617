//===- PlanDialect.td - The hplan dialect ------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_PLAN_IR_PLANDIALECT_TD
#define HIDETDIALECT_PLAN_IR_PLANDIALECT_TD

include "HidetDialect/Support/ExprSyntax.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

def Plan_Dialect : Dialect {
  let name = "hplan";
  let cppNamespace = "::hidet::plan";
  let summary = "What the host does in a run";
  let description = [{
    Where a graph has values, a plan has buffers, and ops that read and write
    them in order. The runtime executes it as it stands.

    ```mlir
    hplan.entry @main {
      %x = hplan.input "x" : <input [8], f32>
      %y = hplan.alloc : <transient [8], f32>
      hplan.dispatch [@relu] ins(%x : <input [8], f32>)
          outs(%y : <transient [8], f32>)
      hplan.return [""] %y : <transient [8], f32>
    }
    ```
  }];
  let dependentDialects = ["::hidet::task::TaskDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Plan_Kind : I32Enum<"Kind", "whose memory a buffer is", [
    I32EnumCase<"Input", 0, "input">,
    I32EnumCase<"State", 1, "state">,
    I32EnumCase<"Weight", 2, "weight">,
    I32EnumCase<"Transient", 3, "transient">]> {
  let cppNamespace = "::hidet::plan";
}

def Plan_Buffer : TypeDef<Plan_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "a dense, row-major tensor in the device's memory";
  let description = [{
    | Kind        | Belongs to | Is written                   |
    |-------------|------------|------------------------------|
    | `input`     | the caller | never                        |
    | `state`     | the caller | by runs, and keeps its value |
    | `weight`    | the model  | once, at load                |
    | `transient` | one run    | by that run                  |

    ```mlir
    !hplan.buffer<state [seq, 768], f16>
    ```
  }];
  let parameters = (ins EnumParameter<Plan_Kind>:$kind, ExprsParameter:$shape,
                        "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $kind custom<Exprs>($shape) `,` $elementType `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// For a tensor or a state of a graph.
    static BufferType of(Kind kind, ::mlir::Type tensor);
    BufferType withKind(Kind other) const;
    /// Whether both hold the same number of elements of one type.
    bool hasSizeOf(BufferType other) const;
  }];
}

#endif // HIDETDIALECT_PLAN_IR_PLANDIALECT_TD
