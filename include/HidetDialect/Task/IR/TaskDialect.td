//===- TaskDialect.td - The htask dialect, its attributes and types -------===//

#ifndef HIDETDIALECT_TASK_IR_TASKDIALECT_TD
#define HIDETDIALECT_TASK_IR_TASKDIALECT_TD

include "HidetDialect/Support/ExprSyntax.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Task_Dialect : Dialect {
  let name = "htask";
  let cppNamespace = "::hidet::task";
  let summary = "Tasks, their schedules and their launches";
  let description = [{
    A task is one fused computation. It starts as a *definition*: an anchor op,
    with prologues before and an epilogue after it. A schedule template replaces
    the anchor by *kernels* of task mappings and tile ops, into which the
    prologues and the epilogue are then inlined. When the kernels have moved
    out, the task that remains is the host's *plan* for launching them.

    Indices are written as expressions over SSA values of type `index`, which
    must not be negative, and over the graph's symbols.
  }];
  let dependentDialects = [
    "::hidet::graph::GraphDialect", "::mlir::arith::ArithDialect"
  ];
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    void registerAttributesAndTypes();
    void registerTileOps();
  }];
}

class Task_Op<string mnemonic, list<Trait> traits = []>
    : Op<Task_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

class Task_Attr<string name, string attrMnemonic>
    : AttrDef<Task_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def Task_ExprAttr : Task_Attr<"Expr", "expr"> {
  let summary = "an expression";
  let parameters = (ins ExprParameter:$value);
  let assemblyFormat = "`<` custom<Expr>($value) `>`";
  let returnType = "::hidet::Expr";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::hidet::task::ExprAttr::get($_builder.getContext(), $0)";
}

def Task_ExprsAttr : Task_Attr<"Exprs", "exprs"> {
  let summary = "a list of expressions";
  let parameters = (ins ExprsParameter:$value);
  // The generic form of an op has no names for variables, so they are `var(0)`.
  let hasCustomAssemblyFormat = 1;
  let returnType = "::llvm::ArrayRef<::hidet::Expr>";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = [{
    ::hidet::task::ExprsAttr::get($_builder.getContext(), ::hidet::Exprs($0))
  }];
}

def MappingParameter
    : AttrOrTypeParameter<"::hidet::task::Mapping", "a task mapping",
                          "const ::hidet::task::Mapping &">;

def Task_MappingAttr : Task_Attr<"Mapping", "mapping"> {
  let summary = "a task mapping";
  let description = [{
    Gives each worker an ordered list of positions in a grid, such as
    `#htask.mapping<repeat(4, 1) * spatial(16, 8)>`.
  }];
  let parameters = (ins MappingParameter:$value);
  let assemblyFormat = "`<` custom<Mapping>($value) `>`";
  let genVerifyDecl = 1;
  let returnType = "const ::hidet::task::Mapping &";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::hidet::task::MappingAttr::get($_builder.getContext(), $0)";
}

def Task_SwizzleAttr : Task_Attr<"Swizzle", "swizzle"> {
  let summary = "a layout of shared memory that avoids bank conflicts";
  let description = [{
    The last dim is cut into panels of 32, 64 or 128 bytes. Each panel holds all
    rows before the next begins, and within a row the 16-byte chunks are
    permuted by the row's number. TMA writes this layout and `wgmma` reads it.
  }];
  let parameters = (ins "unsigned":$bytes);
  let assemblyFormat = "`<` $bytes `>`";
  let genVerifyDecl = 1;
}

def Task_ScheduleAttr : Task_Attr<"Schedule", "schedule"> {
  let summary = "a schedule template and the values of its knobs";
  let description = [{
    For example `#htask.schedule<wgmma, m = 128, n = 256, stages = 4>`.
  }];
  let parameters = (ins "::mlir::StringAttr":$name,
                        "::mlir::DictionaryAttr":$knobs);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    /// The name and the knobs, as in `wgmma m=128 n=256`.
    std::string str() const;
  }];
}

class Task_Enum<string name, string summary, list<EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::hidet::task";
}

def Task_Relation : Task_Enum<"Relation", "relation to a bound", [
  I32EnumCase<"MultipleOf", 0, "multiple_of">,
  I32EnumCase<"AtMost", 1, "at_most">,
  I32EnumCase<"AtLeast", 2, "at_least">
]>;
def Task_RelationAttr : EnumAttr<Task_Dialect, Task_Relation, "relation">;

def Task_Scope : Task_Enum<"Scope", "set of threads", [
  I32EnumCase<"Warp", 0, "warp">,
  I32EnumCase<"Block", 1, "block">,
  I32EnumCase<"Cluster", 2, "cluster">
]>;
def Task_ScopeAttr : EnumAttr<Task_Dialect, Task_Scope, "scope">;

def Task_Atom : Task_Enum<"Atom", "multiply-add instruction", [
  I32EnumCase<"Fma", 0, "fma">,
  I32EnumCase<"MmaSync", 1, "mma_sync">,
  I32EnumCase<"Wgmma", 2, "wgmma">,
  I32EnumCase<"WgmmaRs", 3, "wgmma_rs">
]>;
def Task_AtomAttr : EnumAttr<Task_Dialect, Task_Atom, "atom">;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class Task_Type<string name, string typeMnemonic>
    : TypeDef<Task_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def Task_Buffer : Task_Type<"Buffer", "buffer"> {
  let summary = "a tensor that kernels read or write";
  let description = [{
    Either a dense, row-major tensor in global memory that starts at a multiple
    of 256 bytes, or a virtual one that a prologue or an epilogue defines:
    `!htask.buffer<[seq, 768], f16>`.
  }];
  let parameters = (ins ExprsParameter:$shape, "::mlir::Type":$elementType);
  let assemblyFormat = "`<` custom<Exprs>($shape) `,` $elementType `>`";
  let genVerifyDecl = 1;
  let builders = [
    TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<::hidet::Expr>":$shape,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), ::hidet::Exprs(shape),
                   elementType);
    }]>
  ];
  let extraClassDeclaration = [{
    /// The type of a loaded element: the element type, made signless.
    ::mlir::Type getValueType() const;
  }];
}

def Task_Shared : Task_Type<"Shared", "shared"> {
  let summary = "a tensor in shared memory";
  let description = [{
    `!htask.shared<4x128x64xf16, #htask.swizzle<128>>`; row-major if it has no
    swizzle.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType,
                        OptionalParameter<"SwizzleAttr">:$swizzle);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getSizeInBytes() const;
  }];
}

def Task_Fragment : Task_Type<"Fragment", "fragment"> {
  let summary = "a tile of accumulators, spread over threads' registers";
  let description = [{
    Thread `t` is worker `t mod workers` of the mapping, and holds one value for
    each of that worker's positions. The values are f32, unless `f64` follows
    the mapping.
  }];
  let parameters = (ins MappingParameter:$mapping,
    DefaultValuedParameter<"::mlir::Type",
                           "::mlir::Float32Type::get($_ctxt)">:$elementType);
  let builders = [
    TypeBuilder<(ins "const ::hidet::task::Mapping &":$mapping), [{
      return $_get($_ctxt, mapping, ::mlir::Float32Type::get($_ctxt));
    }]>];
  let assemblyFormat = "`<` custom<Mapping>($mapping) (`,` $elementType^)? `>`";
  let genVerifyDecl = 1;
}

def Task_F32Fragment : ConfinedType<Task_Fragment,
    [CPred<"::llvm::cast<::hidet::task::FragmentType>($_self)"
           ".getElementType().isF32()">],
    "a fragment of f32", "::hidet::task::FragmentType">;

def Task_Pipeline : Task_Type<"Pipeline", "pipeline"> {
  let summary = "the barriers of a ring of buffers";
  let parameters = (ins "unsigned":$stages);
  let assemblyFormat = "`<` $stages `>`";
  let genVerifyDecl = 1;
}

def Task_TensorMap : Task_Type<"TensorMap", "tensor_map"> {
  let summary = "a TMA descriptor";
}

def Task_Memory : AnyTypeOf<[Task_Buffer, Task_Shared]>;

#endif // HIDETDIALECT_TASK_IR_TASKDIALECT_TD
