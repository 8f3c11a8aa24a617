//===- PlanOps.cpp - The hplan dialect and its ops ------------------------===//

#include "HidetDialect/Plan/IR/PlanOps.h"

#include "HidetDialect/Support/ExprSyntax.h"
#include "Support/BytecodeVersion.h"
#include "Task/IR/IndexSyntax.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::plan;

// NOLINTBEGIN(misc-unused-using-decls): the generated code uses them.
using task::parseBareExprs;
using task::printBareExprs;
// NOLINTEND(misc-unused-using-decls)

/// For `custom<Buffers>`: lists of types leave out `!hplan.buffer` too.
static ParseResult parseBuffers(OpAsmParser &parser,
                                SmallVectorImpl<Type> &types) {
  return parser.parseCommaSeparatedList([&] {
    BufferType type;
    ParseResult result = parser.parseCustomTypeWithFallback(type);
    types.push_back(type);
    return result;
  });
}

static void printBuffers(OpAsmPrinter &printer, Operation *, TypeRange types) {
  llvm::interleaveComma(types, printer, [&](Type type) {
    printer.printStrippedAttrOrType(cast<BufferType>(type));
  });
}

#include "HidetDialect/Plan/IR/PlanDialect.cpp.inc"
#include "HidetDialect/Plan/IR/PlanEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "HidetDialect/Plan/IR/PlanTypes.cpp.inc"

#define GET_OP_CLASSES
#include "HidetDialect/Plan/IR/PlanOps.cpp.inc"

void PlanDialect::initialize() {
  addInterface<BytecodeVersion<1>>();
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "HidetDialect/Plan/IR/PlanOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Kind, Exprs shape, Type elementType) {
  return task::BufferType::verify(emitError, std::move(shape), elementType);
}

BufferType BufferType::of(Kind kind, Type tensor) {
  return get(tensor.getContext(), kind, graph::getShape(tensor),
             getElementTypeOrSelf(tensor));
}

BufferType BufferType::withKind(Kind other) const {
  return get(getContext(), other, Exprs(getShape()), getElementType());
}

bool BufferType::hasSizeOf(BufferType other) const {
  return getElementType() == other.getElementType() &&
         product(getShape()) == product(other.getShape());
}

Value plan::getStorage(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewOp>())
    buffer = view.getSource();
  return buffer;
}

void plan::setKind(Value buffer, Kind kind) {
  for (SmallVector<Value> open{buffer}; !open.empty();) {
    Value next = open.pop_back_val();
    next.setType(getType(next).withKind(kind));
    for (Operation *user : next.getUsers())
      if (auto view = dyn_cast<ViewOp>(user))
        open.push_back(view);
  }
}

Accesses::Accesses(Operation *op) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto known = dyn_cast<MemoryEffectOpInterface>(op))
    known.getEffects(effects);
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (isa<MemoryEffects::Read>(effect.getEffect()))
      reads.push_back(getStorage(effect.getValue()));
    if (isa<MemoryEffects::Write>(effect.getEffect()))
      writes.push_back(getStorage(effect.getValue()));
  }
}

static LogicalResult verifySameSize(Operation *op, Value from, Value to) {
  if (getType(from).hasSizeOf(getType(to)))
    return success();
  return op->emitOpError("needs buffers of one size and element type, not ")
         << from.getType() << " and " << to.getType();
}

LogicalResult ConstantOp::verify() {
  Type tensor = getValue().getType();
  if (!isa<RankedTensorType>(tensor) || graph::findTypeFault(tensor) ||
      BufferType::of(Kind::Weight, tensor) != getBuffer().getType())
    return emitOpError("has a value of the type ")
           << tensor << ", which does not fit " << getBuffer().getType();
  return success();
}

LogicalResult FreeOp::verify() {
  Operation *source = getBuffer().getDefiningOp();
  if (!isa_and_present<AllocOp, VariableOp>(source) ||
      source->getBlock() != getOperation()->getBlock())
    return emitOpError(
        "needs an hplan.alloc or an hplan.variable of its block");
  return success();
}

LogicalResult ViewOp::verify() {
  if (getSource().getType().getKind() != getBuffer().getType().getKind())
    return emitOpError("cannot change the kind of a buffer");
  return verifySameSize(*this, getSource(), getBuffer());
}

LogicalResult ReturnOp::verify() {
  if (getNames().size() != getOutputs().size())
    return emitOpError("has ") << getNames().size() << " names for "
                               << getOutputs().size() << " outputs";
  return success();
}

//===----------------------------------------------------------------------===//
// Work for the device
//===----------------------------------------------------------------------===//

bool DispatchOp::runsAtLoad() { return llvm::any_of(getOutputs(), isWeight); }

void DispatchOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    bool isInput = operand.getOperandNumber() < getInputs().size();
    bool isUpdated =
        llvm::is_contained(getUpdates(), int32_t(operand.getOperandNumber()));
    if (isInput || isUpdated)
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
    if (!isInput || isUpdated)
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
  }
}

LogicalResult DispatchOp::verify() {
  for (auto [positions, count] :
       {std::pair(getUpdates(), size_t(getNumOperands())),
        {getEarly(), getInputs().size()}})
    for (int32_t position : positions)
      if (size_t(position) >= count)
        return emitOpError("names the position ")
               << position << ", which must be below " << count;
  if (runsAtLoad() &&
      (!llvm::all_of(getOperands(), isWeight) || !getUpdates().empty() ||
       !isa<EntryOp>(getOperation()->getParentOp())))
    return emitOpError("writes a weight, so it must stand in no branch or "
                       "loop, use only weights and update none");
  auto storage = llvm::map_to_vector(getOperands(), getStorage);
  for (Value written : Accesses(*this).writes) {
    Kind kind = getType(written).getKind();
    if (kind == Kind::Input || (kind == Kind::Weight && !runsAtLoad()))
      return emitOpError("writes ")
             << written.getType() << ", which is read-only";
    if (llvm::count(storage, written) > 1)
      return emitOpError("takes a buffer twice that it writes");
  }
  return success();
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getCallees().empty())
    return emitOpError("needs at least one callee");
  auto fits = [](Value buffer, Value argument) {
    return argument.getType() ==
           task::BufferType::get(getType(buffer).getShape(),
                                 getType(buffer).getElementType());
  };
  for (auto name : getCallees().getAsRange<FlatSymbolRefAttr>()) {
    auto task = symbols.lookupNearestSymbolFrom<task::TaskOp>(*this, name);
    if (!task)
      return emitOpError("calls ") << name << ", which is not an htask.task";
    if (!llvm::equal(getInputs(), task.getInputs(), fits) ||
        !llvm::equal(getOutputs(), task.getOutputs(), fits))
      return emitOpError("has types that differ from those of ") << name;
    if (getUpdates() != task.getState().value_or(ArrayRef<int32_t>()))
      return emitOpError("updates other buffers than ") << name << " does";
  }
  return success();
}

LogicalResult CopyOp::verify() {
  return verifySameSize(*this, getFrom(), getTo());
}

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

static LogicalResult verifyHolds(Operation *op, Value buffer, size_t count,
                                 unsigned bits) {
  if (getType(buffer).getElementType().isSignlessInteger(bits) &&
      product(getType(buffer).getShape()) == int64_t(count))
    return success();
  return op->emitOpError("needs a buffer of ")
         << count << " i" << bits << ", not " << buffer.getType();
}

LogicalResult IfOp::verify() {
  return verifyHolds(*this, getCondition(), 1, 1);
}

LogicalResult WhileOp::verify() {
  return verifyHolds(*this, getCondition(), 1, 1);
}

LogicalResult DefineOp::verify() {
  return verifyHolds(*this, getSizes(), getSymbols().size(), 64);
}

LogicalResult AssignOp::verify() {
  if (getSymbols().size() != getValues().size())
    return emitOpError("has ") << getValues().size() << " values for "
                               << getSymbols().size() << " symbols";
  for (auto [from, to] : llvm::zip_equal(getFrom(), getTo()))
    if (!to.getDefiningOp<VariableOp>() ||
        getType(from).getElementType() != getType(to).getElementType())
      return emitOpError("assigns only to an hplan.variable, which has the "
                         "element type of its source");
  return success();
}
