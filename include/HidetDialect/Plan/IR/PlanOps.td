//===- PlanOps.td - The ops of hplan -----------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_PLAN_IR_PLANOPS_TD
#define HIDETDIALECT_PLAN_IR_PLANOPS_TD

include "HidetDialect/Plan/IR/PlanDialect.td"
include "HidetDialect/Task/IR/TaskDialect.td"
include "mlir/IR/BuiltinAttributes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Plan_Op<string mnemonic, list<Trait> traits = []>
    : Op<Plan_Dialect, mnemonic, traits>;

class Plan_BufferOf<string summary, list<string> kinds> : Type<
    And<[Plan_Buffer.predicate, Or<!foreach(kind, kinds, CPred<
      "::llvm::cast<::hidet::plan::BufferType>($_self).getKind() == "
      "::hidet::plan::Kind::" # kind>)>]>,
    summary, "::hidet::plan::BufferType">;

def Plan_Weight : Plan_BufferOf<"weight buffer", ["Weight"]>;
def Plan_Transient : Plan_BufferOf<"transient buffer", ["Transient"]>;
def Plan_Writable
    : Plan_BufferOf<"transient or state buffer", ["Transient", "State"]>;

//===----------------------------------------------------------------------===//
// Entries
//===----------------------------------------------------------------------===//

def Plan_EntryOp : Plan_Op<"entry",
    [IsolatedFromAbove, NoRegionArguments, SingleBlock, Symbol]> {
  let summary = "One run of a model";
  let description = [{
    The verifier holds the whole body to three rules. No buffer is used after it
    is freed. A computed weight is written once, before its first use. No
    dispatch reads a buffer `early` that was written since the last barrier.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Plan_ReturnOp : Plan_Op<"return", [HasParent<"EntryOp">, Terminator]> {
  let summary = "The outputs of a run, each with a name that may be empty";
  let arguments = (ins StrArrayAttr:$names,
                       Arg<Variadic<Plan_Buffer>, "", [MemRead]>:$outputs);
  let assemblyFormat =
      "$names ($outputs^ `:` custom<Buffers>(type($outputs)))? attr-dict";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

def Plan_InputOp : Plan_Op<"input", [HasParent<"EntryOp">]> {
  let summary = "The caller's next tensor; its name may be empty";
  let arguments = (ins StrAttr:$name);
  let results = (outs
      Plan_BufferOf<"input or state buffer", ["Input", "State"]>:$buffer);
  let assemblyFormat = "$name attr-dict `:` type($buffer)";
}

def Plan_ParameterOp : Plan_Op<"parameter", [HasParent<"EntryOp">, Pure]> {
  let summary = "The tensor of this name among the model's weights";
  let arguments = (ins StrAttr:$name);
  let results = (outs Plan_Weight:$buffer);
  let assemblyFormat = "$name attr-dict `:` type($buffer)";
}

def Plan_ConstantOp : Plan_Op<"constant", [HasParent<"EntryOp">, Pure]> {
  let summary = "A weight whose elements stand in the plan";
  let arguments = (ins Builtin_DenseIntOrFPElementsAttr:$value);
  let results = (outs Plan_Weight:$buffer);
  let assemblyFormat = "attr-dict `(` $value `)` `:` type($buffer)";
  let hasVerifier = 1;
}

def Plan_AllocOp : Plan_Op<"alloc"> {
  let summary = "A buffer with no value yet";
  let description = [{
    A transient one lasts until its `hplan.free`, or else to the end of the run.
  }];
  let results = (outs Res<Plan_BufferOf<"transient or weight buffer",
                                        ["Transient", "Weight"]>,
                          "", [MemAlloc]>:$buffer);
  let assemblyFormat = "attr-dict `:` type($buffer)";
}

def Plan_VariableOp : Plan_Op<"variable"> {
  let summary = "A buffer that gets new memory from each `hplan.assign`";
  let results = (outs Res<Plan_Transient, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "attr-dict `:` type($buffer)";
}

def Plan_FreeOp : Plan_Op<"free"> {
  let summary = "Ends the life of a buffer, in the block where it began";
  let arguments = (ins Arg<Plan_Transient, "", [MemFree]>:$buffer);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def Plan_ViewOp : Plan_Op<"view", [Pure]> {
  let summary = "The same memory in another shape";
  let arguments = (ins Plan_Buffer:$source);
  let results = (outs Plan_Buffer:$buffer);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($buffer)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Work for the device
//===----------------------------------------------------------------------===//

def Plan_DispatchOp : Plan_Op<"dispatch", [
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Launches the kernels of one candidate of a task";
  let description = [{
    It reads `ins` and writes `outs`. `updates` has the positions, among both, of
    the buffers that it reads and writes: the task's `state`. `early` has those of
    the inputs that it may read while earlier kernels still run.

    A dispatch that writes weights runs once, at load.

    ```mlir
    hplan.dispatch [@update] ins(%row : <input [1, 8], f32>)
        outs(%cache : <state [64, 8], f32>) updates [1]
    ```
  }];
  let arguments = (ins FlatSymbolRefArrayAttr:$callees,
                       Variadic<Plan_Buffer>:$inputs,
                       Variadic<Plan_Buffer>:$outputs,
                       DefaultValuedOptionalAttr<DenseI32ArrayAttr, "{}">:$updates,
                       DefaultValuedOptionalAttr<DenseI32ArrayAttr, "{}">:$early);
  let assemblyFormat = [{
    $callees (`ins` `(` $inputs^ `:` custom<Buffers>(type($inputs)) `)`)?
    `outs` `(` $outputs `:` custom<Buffers>(type($outputs)) `)`
    (`updates` $updates^)? (`early` $early^)? attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = "bool runsAtLoad();";
}

def Plan_CopyOp : Plan_Op<"copy"> {
  let summary = "Copies a whole buffer to one of the same size";
  let arguments = (ins Arg<Plan_Buffer, "", [MemRead]>:$from,
                       Arg<Plan_Writable, "", [MemWrite]>:$to);
  let assemblyFormat = "$from `to` $to attr-dict `:` type($from) `to` type($to)";
  let hasVerifier = 1;
}

def Plan_BarrierOp : Plan_Op<"barrier"> {
  let summary = "The next kernel starts only when all earlier work has ended";
  let assemblyFormat = "attr-dict";
}

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

class Plan_ControlOp<string mnemonic>
    : Plan_Op<mnemonic, [NoRegionArguments, NoTerminator, SingleBlock]> {
  let arguments = (ins Arg<Plan_Buffer, "", [MemRead]>:$condition);
  let hasVerifier = 1;
}

def Plan_IfOp : Plan_ControlOp<"if"> {
  let summary = "Runs one of two regions, by the `i1` in a buffer";
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
  let assemblyFormat = [{
    $condition `:` type($condition) $then_region `else` $else_region attr-dict
  }];
}

def Plan_WhileOp : Plan_ControlOp<"while"> {
  let summary = "Runs a region for as long as the `i1` in a buffer is true";
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$condition `:` type($condition) $region attr-dict";
}

def Plan_DefineOp : Plan_Op<"define"> {
  let summary = "Gives symbols the values that a buffer of `i64` holds";
  let arguments = (ins StrArrayAttr:$symbols,
                       Arg<Plan_Buffer, "", [MemRead]>:$sizes, StrAttr:$user);
  let assemblyFormat =
      "$symbols `=` $sizes `for` $user attr-dict `:` type($sizes)";
  let hasVerifier = 1;
}

def Plan_AssignOp : Plan_Op<"assign", [SameVariadicOperandSize]> {
  let summary = "Gives symbols and variables new values, all at once";
  let description = [{
    Each variable gets memory of the size of its source, and a copy of that.

    ```mlir
    hplan.assign ["n"] = [n + 1] with %longer to %list
        : <transient [n + 1], f32> to <transient [n], f32>
    ```
  }];
  let arguments = (ins StrArrayAttr:$symbols, Task_ExprsAttr:$values,
                       Arg<Variadic<Plan_Buffer>, "", [MemRead]>:$from,
                       Arg<Variadic<Plan_Transient>, "", [MemWrite]>:$to);
  let assemblyFormat = [{
    $symbols `=` custom<BareExprs>($values) `with` $from `to` $to attr-dict
    `:` custom<Buffers>(type($from)) `to` custom<Buffers>(type($to))
  }];
  let hasVerifier = 1;
}

def Plan_CallOp : Plan_Op<"call", [AttrSizedOperandSegments]> {
  let summary = "Calls the function that the model's user provides by this name";
  let arguments = (ins StrAttr:$name,
                       Arg<Variadic<Plan_Buffer>, "", [MemRead]>:$inputs,
                       Arg<Variadic<Plan_Writable>, "", [MemWrite]>:$outputs);
  let assemblyFormat = [{
    $name (`ins` `(` $inputs^ `:` custom<Buffers>(type($inputs)) `)`)?
    (`outs` `(` $outputs^ `:` custom<Buffers>(type($outputs)) `)`)? attr-dict
  }];
}

def Plan_RequireOp : Plan_Op<"require"> {
  let summary = "Makes the run an error if an expression is negative";
  let arguments = (ins Task_ExprsAttr:$slacks, StrAttr:$reason);
  let assemblyFormat = "custom<BareExprs>($slacks) `else` $reason attr-dict";
}

def Plan_CheckOnHostOp : Plan_Op<"check_on_host", [HasParent<"EntryOp">]> {
  let summary = "Has the host check indices after the run";
  let description = [{
    The kernels in a lowered file of version 1 make no checks of their own.
  }];
  let arguments = (ins Arg<Plan_Buffer, "", [MemRead]>:$indices,
                       Task_ExprsAttr:$dims, StrAttr:$user);
  let assemblyFormat = [{
    $indices `within` custom<BareExprs>($dims) `for` $user attr-dict
    `:` type($indices)
  }];
}

#endif // HIDETDIALECT_PLAN_IR_PLANOPS_TD
