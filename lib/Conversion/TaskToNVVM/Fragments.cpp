//===- Fragments.cpp - Lowerings of the ops on accumulators ---------------===//
//
// A fragment becomes a struct with one value per slot. While `wgmma`s add to it
// in f16, its first half holds their registers, each with the sums of two
// slots.
//
//===----------------------------------------------------------------------===//

#include "Conversion/TaskToNVVM/Atoms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

SmallVector<Value> task::emitWidenedPairs(Emitter &b, ValueRange pairs) {
  SmallVector<Value> sums;
  for (Value pair : pairs)
    for (Value half : b.unpack(b.createOrFold<LLVM::BitcastOp>(
             VectorType::get(2, b.getF16Type()), pair)))
      sums.push_back(arith::ExtFOp::create(b, b.getF32Type(), half));
  return sums;
}

static Value lowerMma(Emitter &b, MmaOp op) {
  TileProduct product{
      op,
      {op.getA(), b.getExprs(op.getAVariables(), op.getAIndex()),
       !op.getTransposeA()},
      {op.getB(), b.getExprs(op.getBVariables(), op.getBIndex()),
       op.getTransposeB()},
      b.unpack(b.getLowered(op.getAccumulator()))};
  switch (op.getAtom()) {
  case Atom::Fma:
    emitFmaProduct(b, product);
    break;
  case Atom::MmaSync:
    if (product.a.getElementType().isF64())
      emitF64Product(b, product);
    else
      emitMmaSyncProduct(b, product);
    break;
  case Atom::Wgmma:
    emitWgmmaProduct(b, product);
    break;
  case Atom::WgmmaRs:
    emitWgmmaRsProduct(b, product);
    break;
  }
  return b.packStruct(product.sums);
}

static Value lowerMmaRegisters(Emitter &b, MmaRegistersOp op) {
  SmallVector<Value> elements = b.unpack(b.getLowered(op.getA())), words;
  size_t perWord = 4 / getElementBytes(op.getA().getType().getElementType());
  for (ArrayRef rest(elements); !rest.empty(); rest = rest.drop_front(perWord))
    words.push_back(LLVM::BitcastOp::create(
        b, b.getI32Type(), b.packVector(rest.take_front(perWord))));
  RegisterProduct product{op,
                          words,
                          {op.getB(),
                           b.getExprs(op.getVariables(), op.getIndex()),
                           /*isKMajor=*/false},
                          b.unpack(b.getLowered(op.getAccumulator()))};
  if (op.getAtom() == Atom::Wgmma)
    emitWgmmaProduct(b, product);
  else
    emitMmaSyncProduct(b, product);
  return b.packStruct(product.sums);
}

Value task::emitTiedAssembly(Emitter &b, StringRef text, ValueRange sums,
                             ValueRange inputs, StringRef inputConstraints) {
  SmallVector<std::string> constraints(sums.size(), "=f");
  for (size_t slot : llvm::seq(sums.size()))
    constraints.push_back(std::to_string(slot));
  if (!inputs.empty())
    constraints.push_back(inputConstraints.str());
  SmallVector<Value> operands(sums);
  llvm::append_range(operands, inputs);
  auto type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::to_vector(sums.getTypes()));
  return LLVM::InlineAsmOp::create(
             b, type, operands, text, llvm::join(constraints, ","),
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getRes();
}

static Value lowerMmaWait(Emitter &b, MmaWaitOp op) {
  Value fragment = b.getLowered(op.getAccumulator());
  if (op.getPending() > 0 && !op.getComplete()) {
    NVVM::WgmmaWaitGroupSyncOp::create(b, op.getPending());
    return fragment;
  }
  // NVVM's wait has no operands, so LLVM could move a read of the accumulators
  // above it. This one takes each in the register in which it returns it.
  SmallVector<Value> sums = b.unpack(fragment);
  if (graph::hasF16Sums(op))
    sums.truncate(sums.size() / 2);
  Value waited = emitTiedAssembly(
      b,
      llvm::formatv("wgmma.wait_group.sync.aligned {0};", op.getPending())
          .str(),
      sums);
  return graph::hasF16Sums(op)
             ? b.packStruct(emitWidenedPairs(b, b.unpack(waited)))
             : waited;
}

static Value lowerPack(Emitter &b, PackOp op) {
  return b.packStruct(b.unpack(b.getLowered(op.getValues())));
}

static Value lowerZero(Emitter &b, ZeroOp op) {
  Value zero = arith::ConstantOp::create(
      b, b.getZeroAttr(op.getType().getElementType()));
  return b.packStruct(
      SmallVector<Value>(op.getType().getMapping().getNumSlots(), zero));
}

static Value lowerAdd(Emitter &b, AddOp op) {
  SmallVector<Value> sums = b.unpack(b.getLowered(op.getLhs()));
  for (auto [sum, term] :
       llvm::zip_equal(sums, b.unpack(b.getLowered(op.getRhs()))))
    sum = arith::AddFOp::create(b, sum, term);
  return b.packStruct(sums);
}

static Value emitSlots(Emitter &b, Value fragment, int64_t first,
                       int64_t count) {
  SmallVector<Value> values;
  for (int64_t slot : llvm::seq(first, first + count))
    values.push_back(
        LLVM::ExtractValueOp::create(b, b.getLowered(fragment), slot));
  return b.packVector(values);
}

static Value lowerExtract(Emitter &b, ExtractOp op) {
  return emitSlots(b, op.getFragment(), op.getSlot(), getLanes(op.getType()));
}

/// One `stmatrix` takes a warp's 16 x 16 values, eight slots of each thread,
/// and from each thread the address of half a row.
static void lowerStoreFragment(Emitter &b, StoreFragmentOp op) {
  const Mapping &mapping = op.getFragment().getType().getMapping();
  SharedType type = op.getTarget().getType();
  MmaTile tile{op.getTarget(), b.getExprs(op.getVariables(), op.getIndex()),
               /*isKMajor=*/true};
  Expr thread = b.getThread();
  Expr row = b.let(thread / 32 % 4 * 16 + thread % 16);
  Expr half = b.let(thread / 16 % 2) * 8;
  auto pairType = VectorType::get(2, type.getElementType());

  for (int64_t slot = 0; slot < mapping.getNumSlots(); slot += 4) {
    Mapping::Shape corner = mapping.getOffset(slot);
    int64_t column = corner[1] - op.getColumn();
    if (column < 0 || column >= type.getShape().back() || column % 16 != 0)
      continue;
    SmallVector<Value> registers;
    for (int64_t pair = slot; pair < slot + 8; pair += 2) {
      Value rounded = arith::TruncFOp::create(
          b, pairType, emitSlots(b, op.getFragment(), pair, 2));
      registers.push_back(LLVM::BitcastOp::create(b, b.getI32Type(), rounded));
    }
    Expr offset =
        b.getOffset(tile.memory, tile.at(row + corner[0], half + column));
    NVVM::StMatrixOp::create(b, b.emitAddress(tile.memory, offset), registers,
                             NVVM::MMALayout::row,
                             b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                             NVVM::LdStMatrixEltType::B16);
  }
}

void task::addMmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerMma);
  lowerings.add(lowerMmaRegisters);
  lowerings.add(lowerMmaWait);
  lowerings.add(lowerPack);
  lowerings.add(lowerZero);
  lowerings.add(lowerAdd);
  lowerings.add(lowerExtract);
  lowerings.add(lowerStoreFragment);
}
