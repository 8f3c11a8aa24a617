//===- TaskOps.cpp - Definitions and plans of tasks -----------------------===//

#include "HidetDialect/Task/IR/TaskOps.h"
#include "HidetDialect/Support/ExprSyntax.h"
#include "HidetDialect/Task/IR/ReductionOps.h"
#include "HidetDialect/Task/IR/TileOps.h"
#include "Support/BytecodeVersion.h"
#include "Task/IR/IndexSyntax.h"
#include "Task/IR/Registration.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

//===----------------------------------------------------------------------===//
// Custom syntax
//===----------------------------------------------------------------------===//

static ParseResult parseBareExpr(OpAsmParser &parser, ExprAttr &attr) {
  Expr expr;
  if (parseExpr(parser, expr))
    return failure();
  attr = ExprAttr::get(parser.getContext(), expr);
  return success();
}

static void printBareExpr(OpAsmPrinter &printer, Operation *, ExprAttr attr) {
  printExpr(printer, attr.getValue());
}

/// `attr-dict` would hide the default mode, which a reader should see.
static ParseResult parseAllAttributes(OpAsmParser &parser,
                                      NamedAttrList &attributes) {
  return parser.parseOptionalAttrDict(attributes);
}

static void printAllAttributes(OpAsmPrinter &printer, Operation *,
                               DictionaryAttr attributes) {
  printer.printOptionalAttrDict(attributes.getValue());
}

#include "HidetDialect/Task/IR/TaskInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/TaskOps.cpp.inc"

void TaskDialect::initialize() {
  addInterface<BytecodeVersion<1>>();
  registerAttributesAndTypes();
  registerTileOps();
  registerAttentionOps(*this);
  registerBinOps(*this);
  registerCheckOps(*this);
  registerOrderOps(*this);
  registerReductionOps(*this);
  registerTemplateOps(*this);
  addOperations<
#define GET_OP_LIST
#include "HidetDialect/Task/IR/TaskOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

void TaskOp::build(OpBuilder &builder, OperationState &state, StringRef name,
                   TypeRange inputs, TypeRange outputs) {
  auto &properties = state.getOrAddProperties<Properties>();
  properties.sym_name = builder.getStringAttr(name);
  properties.num_inputs = builder.getI32IntegerAttr(int32_t(inputs.size()));
  Block &body = state.addRegion()->emplaceBlock();
  for (TypeRange types : {inputs, outputs})
    for (Type type : types)
      body.addArgument(type, state.location);
}

ParseResult TaskOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  SmallVector<OpAsmParser::Argument> arguments;
  auto parseArguments = [&] {
    return parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren,
                                    /*allowType=*/true);
  };
  if (parser.parseSymbolName(name) || parseArguments())
    return failure();
  state.addAttribute(getSymNameAttrName(state.name), name);
  state.addAttribute(
      getNumInputsAttrName(state.name),
      parser.getBuilder().getI32IntegerAttr(int32_t(arguments.size())));
  return failure(parser.parseArrow() || parseArguments() ||
                 parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

void TaskOp::print(OpAsmPrinter &printer) {
  auto printArguments = [&](ArrayRef<BlockArgument> arguments) {
    printer << '(';
    llvm::interleaveComma(arguments, printer, [&](BlockArgument argument) {
      printer.printRegionArgument(argument);
    });
    printer << ')';
  };
  printer << ' ';
  printer.printSymbolName(getSymName());
  printArguments(getInputs());
  printer << " -> ";
  printArguments(getOutputs());
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(), {getSymNameAttrName(), getNumInputsAttrName()});
  printer << ' ';
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

void TaskOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  for (BlockArgument argument : region.getArguments()) {
    unsigned position = argument.getArgNumber();
    setName(argument, position < getNumInputs()
                          ? "in" + std::to_string(position)
                          : "out" + std::to_string(position - getNumInputs()));
  }
}

static LogicalResult verifyAnchor(AnchorOpInterface anchor) {
  Value destination = anchor.getDestination();
  if (failed(verifyWritable(anchor, destination)))
    return failure();
  if (llvm::count(anchor->getOperands(), destination) > 1)
    return anchor.emitOpError("reads its own destination");
  return success(llvm::all_of(anchor->getOperands(), [&](Value operand) {
    return operand == destination || succeeded(verifyReadable(anchor, operand));
  }));
}

template <typename GridOp>
static LogicalResult verifyGrid(GridOp op) {
  if (op.getThreads() < 1 || op.getThreads() > 1024)
    return op.emitOpError("has ")
           << int32_t(op.getThreads()) << " threads, expected 1 to 1024";
  if (op.getCluster() < 1 || op.getCluster() > 8)
    return op.emitOpError("has clusters of ")
           << int32_t(op.getCluster()) << " blocks, expected 1 to 8";
  if (std::optional<int64_t> blocks = op.getBlocks().getConstant();
      blocks && (*blocks < 0 || *blocks % op.getCluster() != 0))
    return op.emitOpError("has ")
           << *blocks << " blocks, expected whole clusters of "
           << op.getCluster();
  return verifyExprs(op, op.getBlocks());
}

/// Checks an op of a task that is in no kernel.
static LogicalResult verifyOutsideKernels(Operation *op) {
  if (auto anchor = dyn_cast<AnchorOpInterface>(op))
    return verifyAnchor(anchor);
  if (auto launch = dyn_cast<LaunchOp>(op))
    return failure(failed(verifyGrid(launch)) ||
                   failed(verifyExprs(op, launch.getScalars())));
  if (isa<
#define GET_OP_LIST
#include "HidetDialect/Task/IR/TileOps.cpp.inc"
          >(op))
    return op->emitOpError("must be in an htask.kernel");
  return success();
}

LogicalResult TaskOp::verifyRegions() {
  if (getNumInputs() >= getBody()->getNumArguments())
    return emitOpError("needs at least one output");
  for (BlockArgument argument : getBody()->getArguments())
    if (!isa<BufferType>(argument.getType()))
      return emitOpError("argument ")
             << argument.getArgNumber() << " has type " << argument.getType()
             << ", expected a !htask.buffer";
  for (int32_t position : getState().value_or(ArrayRef<int32_t>()))
    if (uint32_t(position) >= getBody()->getNumArguments())
      return emitOpError("updates the argument ")
             << position << ", but has only " << getBody()->getNumArguments();
  auto anchors = llvm::to_vector(getOps<AnchorOpInterface>());
  if (anchors.size() > 1 && !llvm::all_of(anchors, llvm::IsaPred<ComputeOp>) &&
      !(anchors.size() == 2 && isa<NormalizeOp>(anchors[0]) &&
        isa<MatmulOp>(anchors[1])))
    return emitOpError("has ") << anchors.size()
                               << " anchors, expected at most one, a norm and "
                                  "then a matmul, or only htask.compute";
  WalkResult walk = getBody()->walk<WalkOrder::PreOrder>([](Operation *op) {
    return isa<KernelOp>(op) ? WalkResult::skip()
                             : WalkResult(verifyOutsideKernels(op));
  });
  return failure(walk.wasInterrupted());
}

AnchorOpInterface TaskOp::getAnchor() {
  for (Operation &op : llvm::reverse(*getBody()))
    if (auto anchor = dyn_cast<AnchorOpInterface>(op))
      return anchor;
  return nullptr;
}

SmallVector<BlockArgument> TaskOp::getUpdatedOutputs() {
  return llvm::filter_to_vector(getOutputs(), [&](BlockArgument output) {
    return llvm::is_contained(getState().value_or(ArrayRef<int32_t>()),
                              int32_t(output.getArgNumber()));
  });
}

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &input : getInputsMutable()) {
    if (!isa<graph::StateType>(input.get().getType()))
      continue;
    effects.emplace_back(MemoryEffects::Read::get(), &input);
    effects.emplace_back(MemoryEffects::Write::get(), &input);
  }
}

/// Whether tensors and states of a graph fit the buffers of a task.
static bool fit(TypeRange tensors, ArrayRef<BlockArgument> buffers) {
  return llvm::equal(tensors, buffers, [](Type tensor, Value buffer) {
    auto type = cast<BufferType>(buffer.getType());
    return graph::getContentType(tensor) ==
           graph::getTensorType(type.getShape(), type.getElementType());
  });
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getCallees().empty())
    return emitOpError("needs at least one callee");
  for (auto name : getCallees().getAsRange<FlatSymbolRefAttr>()) {
    auto task = symbols.lookupNearestSymbolFrom<TaskOp>(*this, name);
    if (!task)
      return emitOpError("calls ") << name << ", which is not an htask.task";
    SmallVector<BlockArgument> given(task.getInputs());
    given.append(task.getUpdatedOutputs());
    if (!fit(getOperandTypes(), given) ||
        !fit(getResultTypes(), task.getOutputs()))
      return emitOpError("has types that differ from those of ") << name;
  }
  return success();
}

template <typename ConditionOp>
static LogicalResult verifyCondition(ConditionOp op) {
  if (op.getRelation() == Relation::MultipleOf && int64_t(op.getBound()) < 1)
    return op.emitOpError("asks for a multiple of ")
           << int64_t(op.getBound()) << ", expected at least 1";
  return verifyExprs(op, op.getValue());
}

LogicalResult RequireOp::verify() { return verifyCondition(*this); }
LogicalResult GuardOp::verify() { return verifyCondition(*this); }

//===----------------------------------------------------------------------===//
// Indices and accesses
//===----------------------------------------------------------------------===//

LogicalResult IndexOp::verify() {
  if (getExprs().size() != 1)
    return emitOpError("has ")
           << getExprs().size() << " expressions, expected 1";
  return verifyExprs(*this, getExprs(), getVariables());
}

static LogicalResult verifyAccess(Operation *op, Value memory, Type type,
                                  ArrayRef<Expr> index, ValueRange variables) {
  auto vector = dyn_cast<VectorType>(type);
  Type element =
      vector && vector.getRank() == 1 ? vector.getElementType() : type;
  if (Type expected = getValueType(memory.getType()); element != expected)
    return op->emitOpError("accesses ")
           << type << ", expected " << expected << " or a 1-D vector of it";
  return failure(
      failed(verifyLanes(op, type)) ||
      failed(verifyIndex(op, memory, index, variables, bool(vector))));
}

LogicalResult LoadOp::verify() {
  if (failed(verifyReadable(*this, getSource())))
    return failure();
  return verifyAccess(*this, getSource(), getType(), getIndex(),
                      getVariables());
}

LogicalResult StoreOp::verify() {
  if (failed(verifyWritable(*this, getTarget())))
    return failure();
  if ((*this)->getParentOfType<PrologueOp>())
    return emitOpError("may not be in a prologue");
  return verifyAccess(*this, getTarget(), getValue().getType(), getIndex(),
                      getVariables());
}

//===----------------------------------------------------------------------===//
// Plans
//===----------------------------------------------------------------------===//

LogicalResult TensorMapOp::verify() {
  size_t rank = getExtents().size(), walks = getSteps().size();
  if (getLower().size() != walks || getUpper().size() != walks ||
      (walks && (walks + 2 != rank || getBox().size() != 2)))
    return emitOpError("needs `steps`, `lower` and `upper` for all extents but "
                       "the first and the last, and then a box of two extents");
  if (rank < 1 || rank > 5 || getStrides().size() != rank ||
      (!walks && getBox().size() != rank))
    return emitOpError("needs from 1 to 5 extents, and as many strides and "
                       "box extents");
  if (getStrides().front() != 1)
    return emitOpError("has innermost stride ")
           << getStrides().front().str() << ", expected 1";
  for (int64_t extent : getBox())
    if (extent < 1 || extent > 256)
      return emitOpError("has box extent ") << extent << ", expected 1 to 256";
  int64_t rowBytes = getBox().front() *
                     getElementBytes(getSource().getType().getElementType());
  if (rowBytes != getSwizzle().getBytes())
    return emitOpError("has box rows of ")
           << rowBytes << " bytes, expected the swizzle's "
           << getSwizzle().getBytes();
  if (getSource().getDefiningOp<PrologueOp>() ||
      getSource().getDefiningOp<EpilogueOp>())
    return emitOpError("cannot describe a virtual buffer");
  return failure(failed(verifyExprs(*this, getOffset())) ||
                 failed(verifyExprs(*this, getExtents())) ||
                 failed(verifyExprs(*this, getStrides())));
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  for (auto [argument, name] :
       llvm::zip(region.getArguments(), std::array{"block", "thread"}))
    setName(argument, name);
}

LogicalResult KernelOp::verifyRegions() {
  Type index = IndexType::get(getContext());
  if (!llvm::equal(getBody()->getArgumentTypes(), std::array{index, index}))
    return emitOpError("needs a body that takes two indices, the block's and "
                       "the thread's");
  if (int32_t(getBlocksPerProcessor()) < 1)
    return emitOpError("asks for ")
           << int32_t(getBlocksPerProcessor())
           << " blocks per processor, expected at least 1";
  return failure(failed(verifyGrid(*this)) ||
                 failed(verifyYieldsNothing(*this)));
}
