//===- Emitter.cpp - Index arithmetic, addresses and accesses -------------===//

#include "Conversion/TaskToNVVM/Emitter.h"
#include "Conversion/TaskToGPU/LongSums.h"
#include "Task/Transforms/AccessAnalysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

//===----------------------------------------------------------------------===//
// Index arithmetic
//===----------------------------------------------------------------------===//

Expr Emitter::resolve(const Expr &expr) {
  auto findSum = [&](const Expr &sum) {
    for (const KernelContext::Leaf &known : kernel.leaves)
      if (known.leaf == sum)
        return scope.getExpr(known.quotient) * known.factor;
    return sum;
  };
  bool hasSums =
      llvm::any_of(kernel.leaves, [](const KernelContext::Leaf &known) {
        return !known.leaf.getAtom();
      });
  Expr shortened = hasSums ? mapLongSums(expr, findSum) : expr;
  return shortened.substitute(
      [&](const Expr::Atom &atom) -> std::optional<Expr> {
        for (const KernelContext::Leaf &known : kernel.leaves)
          if (const Expr::Atom *leaf = known.leaf.getAtom();
              leaf && leaf->kind == atom.kind && leaf->name == atom.name)
            return scope.getExpr(known.quotient) * known.factor;
        return std::nullopt;
      });
}

Exprs Emitter::getExprs(ValueRange variables, ArrayRef<Expr> exprs) {
  Exprs result = scope.getExprs(variables, exprs);
  for (Expr &expr : result)
    expr = resolve(expr);
  return result;
}

Expr Emitter::getThread() {
  return scope.getExpr(gpu::ThreadIdOp::create(*this, gpu::Dimension::x));
}

Value Emitter::emitAtom(const Expr::Atom &atom) {
  if (atom.isLeaf())
    return getLowered(scope.getVariable(atom.position));
  Value lhs = emitIndex(atom.lhs), rhs = emitIndex(atom.rhs);
  if (atom.kind == Expr::Kind::Min)
    return arith::MinSIOp::create(*this, lhs, rhs);
  if (atom.kind == Expr::Kind::Max)
    return arith::MaxSIOp::create(*this, lhs, rhs);
  // A divisor of zero belongs to an empty tensor, and must not trap on a CPU.
  if (kernel.isHost && !atom.rhs.getConstant())
    rhs = arith::MaxSIOp::create(*this, rhs, emitIndex(1));
  if (atom.lhs.isNonNegative())
    return arith::DivUIOp::create(*this, lhs, rhs);

  // For a negative a, floor(a / d) is ~(~a / d).
  Value zero = emitIndex(0);
  Value isNegative =
      arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, lhs, zero);
  Value flip = arith::SelectOp::create(*this, isNegative, emitIndex(-1), zero);
  Value magnitude = arith::XOrIOp::create(*this, lhs, flip);
  return arith::XOrIOp::create(
      *this, arith::DivUIOp::create(*this, magnitude, rhs), flip);
}

Value Emitter::emitIndex(const Expr &expr) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(*this, value);
  };
  Value sum;
  for (const Expr::Term &term : expr.getTerms()) {
    Value product;
    auto multiply = [&](Value factor) {
      product =
          product ? arith::MulIOp::create(*this, product, factor) : factor;
    };
    for (const auto &atom : term.factors)
      multiply(emitAtom(*atom));
    if (!product || term.coefficient != 1)
      multiply(constant(term.coefficient));
    sum = sum ? arith::AddIOp::create(*this, sum, product) : product;
  }
  return sum ? sum : constant(0);
}

Value Emitter::emitI32(const Expr &expr) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return arith::ConstantIntOp::create(*this, getI32Type(), *constant);
  return arith::IndexCastOp::create(*this, getI32Type(), emitIndex(expr));
}

Value Emitter::emitI64(const Expr &expr) {
  return arith::IndexCastOp::create(*this, getI64Type(), emitIndex(expr));
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

static SwizzleAttr getSwizzle(Value memory) {
  auto shared = dyn_cast<SharedType>(memory.getType());
  return shared ? shared.getSwizzle() : nullptr;
}

static int64_t getBytesPerElement(Value memory) {
  return getElementBytes(getValueType(memory.getType()));
}

Expr Emitter::getOffset(Value memory, ArrayRef<Expr> index) {
  if (auto buffer = dyn_cast<BufferType>(memory.getType()))
    return resolve(linearize(index, buffer.getShape()));
  Exprs shape(cast<SharedType>(memory.getType()).getShape()), position(index);
  if (SwizzleAttr swizzle = getSwizzle(memory)) {
    // [..., rows, columns] is stored as [..., panels, rows, panel width].
    int64_t width = swizzle.getBytes() / getBytesPerElement(memory);
    Expr panels = shape.back() / width;
    Expr panel = panels == 1 ? 0 : position.back() / width;
    shape.back() = width;
    shape.insert(shape.end() - 2, panels);
    position.back() = position.back() - panel * width;
    position.insert(position.end() - 2, panel);
  }
  return linearize(position, shape);
}

Value Emitter::advance(Value pointer, const Expr &bytes) {
  // Added last and by itself, a constant becomes part of the instruction.
  int64_t constant = bytes.getConstantTerm();
  for (const Expr &part : {bytes - constant, Expr(constant)})
    if (part != 0)
      pointer = LLVM::GEPOp::create(
          *this, pointer.getType(), getI8Type(), pointer,
          ValueRange(kernel.isHost ? emitI64(part) : emitI32(part)));
  return pointer;
}

Value Emitter::emitUnswizzledAddress(Value memory, const Expr &offset) {
  Value pointer = getLowered(memory);
  if (isa<SharedType>(memory.getType()))
    return advance(pointer, offset * getBytesPerElement(memory));
  // Counted in elements, since the bytes may not fit the kernel's indices.
  Type element = getIntegerType(8 * getBytesPerElement(memory));
  int64_t constant = offset.getConstantTerm();
  for (const Expr &part : {offset - constant, Expr(constant)})
    if (part != 0)
      pointer = LLVM::GEPOp::create(*this, pointer.getType(), element, pointer,
                                    ValueRange(emitI64(part)));
  return pointer;
}

Value Emitter::emitAddress(Value memory, const Expr &offset) {
  SwizzleAttr swizzle = getSwizzle(memory);
  if (!swizzle)
    return emitUnswizzledAddress(memory, offset);
  // The swizzle XORs the bits from 7 up into those from 4 up. Whole periods of
  // eight rows are kept out of it, so that accesses share the XOR.
  int64_t period = int64_t(swizzle.getBytes()) * 8;
  Expr bytes = offset * getBytesPerElement(memory);
  Expr within = llvm::mod(bytes.getConstantTerm(), period);
  for (const Expr::Term &term : bytes.getTerms())
    if (!term.factors.empty() && term.coefficient % period != 0)
      within = within + Expr(term);
  Value plain = emitIndex(within);
  Value row = arith::ShRUIOp::create(*this, plain, emitIndex(3));
  Value flip =
      arith::AndIOp::create(*this, row, emitIndex(swizzle.getBytes() - 16));
  Expr swizzled = scope.getExpr(arith::XOrIOp::create(*this, plain, flip));
  return advance(getLowered(memory), bytes - within + swizzled);
}

Value Emitter::mapToBlock(Value pointer, Value block) {
  auto type = getType<LLVM::LLVMPointerType>(
      unsigned(NVVM::NVVMMemorySpace::SharedCluster));
  return NVVM::MapaOp::create(*this, type, pointer, emitI32(getExpr(block)));
}

Value Emitter::emitAllocation(Operation *op) {
  auto type = LLVM::LLVMPointerType::get(
      getContext(), unsigned(NVVM::NVVMMemorySpace::Shared));
  // A block on the host has one thread, whose stack serves.
  if (kernel.isHost)
    return LLVM::AddrSpaceCastOp::create(
        *this, type,
        LLVM::AllocaOp::create(
            *this, getType<LLVM::LLVMPointerType>(), getI8Type(),
            emitI32(cast<SharedOp>(op).getType().getSizeInBytes()),
            /*alignment=*/64));
  return advance(LLVM::AddressOfOp::create(*this, type, kSharedMemorySymbol),
                 kernel.layout.offsets.lookup(op));
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

std::pair<int64_t, int64_t> Emitter::chooseWidth(const Expr &offset,
                                                 int64_t lanes,
                                                 int64_t elementBytes) const {
  if (kernel.isHost)
    return {areAdjacent(offset, 0, lanes) ? lanes : 1, elementBytes};
  auto fits = [&](int64_t width) {
    for (int64_t first = 0; first < lanes; first += width)
      if (!offset.substituteLane(first).isMultipleOf(width) ||
          !areAdjacent(offset, first, width))
        return false;
    return true;
  };
  int64_t width = std::gcd(lanes, 16 / elementBytes);
  while (!fits(width))
    width /= 2;
  return {width, width * elementBytes};
}

/// An i1 takes a byte in memory.
static Type getStoredType(Type type) {
  if (!getElementTypeOrSelf(type).isInteger(1))
    return type;
  Type byte = IntegerType::get(type.getContext(), 8);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(byte) : byte;
}

Value Emitter::emitLoad(Value memory, ArrayRef<Expr> index, Type type,
                        Value block, bool isStreaming) {
  Expr offset = getOffset(memory, index);
  int64_t lanes = getLanes(type);
  auto [width, alignment] =
      chooseWidth(offset, lanes, getBytesPerElement(memory));
  Type stored = getStoredType(type), element = getElementTypeOrSelf(stored);
  Type pieceType = width == 1 ? element : VectorType::get(width, element);

  SmallVector<Value> pieces, elements;
  for (int64_t first = 0; first < lanes; first += width) {
    Value address = emitAddress(memory, offset.substituteLane(first));
    pieces.push_back(LLVM::LoadOp::create(
        *this, pieceType, block ? mapToBlock(address, block) : address,
        alignment, /*isVolatile=*/false, /*isNonTemporal=*/isStreaming));
  }
  Value value = pieces.front();
  if (pieceType != stored) {
    for (Value piece : pieces)
      elements.append(unpack(piece));
    value = packVector(elements);
  }
  return stored == type ? value : arith::TruncIOp::create(*this, type, value);
}

void Emitter::emitStore(Value value, Value memory, ArrayRef<Expr> index) {
  Expr offset = getOffset(memory, index);
  int64_t lanes = getLanes(value.getType());
  auto [width, alignment] =
      chooseWidth(offset, lanes, getBytesPerElement(memory));
  if (Type stored = getStoredType(value.getType()); stored != value.getType())
    value = arith::ExtUIOp::create(*this, stored, value);

  SmallVector<Value> elements;
  if (width < lanes || width == 1)
    elements = unpack(value);
  for (int64_t first = 0; first < lanes; first += width) {
    Value piece = value;
    if (width == 1)
      piece = elements[first];
    else if (width < lanes)
      piece = packVector(ArrayRef(elements).slice(first, width));
    LLVM::StoreOp::create(*this, piece,
                          emitAddress(memory, offset.substituteLane(first)),
                          alignment);
  }
}

SmallVector<Value> Emitter::unpack(Value aggregate) {
  if (isa<VectorType>(aggregate.getType()))
    return vector::ToElementsOp::create(*this, aggregate).getResults();
  auto type = dyn_cast<LLVM::LLVMStructType>(aggregate.getType());
  if (!type)
    return {aggregate};
  SmallVector<Value> elements;
  for (int64_t position : llvm::seq(int64_t(type.getBody().size())))
    elements.push_back(
        LLVM::ExtractValueOp::create(*this, aggregate, position));
  return elements;
}

Value Emitter::packStruct(ValueRange elements) {
  Value result = LLVM::PoisonOp::create(
      *this, LLVM::LLVMStructType::getLiteral(
                 getContext(), llvm::to_vector(elements.getTypes())));
  for (auto [position, element] : llvm::enumerate(elements))
    result =
        LLVM::InsertValueOp::create(*this, result, element, int64_t(position));
  return result;
}

Value Emitter::packVector(ValueRange elements) {
  return vector::FromElementsOp::create(
      *this,
      VectorType::get(int64_t(elements.size()), elements.front().getType()),
      elements);
}
