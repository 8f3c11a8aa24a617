//===- Workarounds.cpp - Steering around faults of back ends --------------===//

#include "Target/Workarounds.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

void hidet::pinDivisions(Module &module) {
  for (Function &function : module) {
    for (Instruction &division : instructions(function)) {
      if (!division.isIntDivRem() || isa<Constant>(division.getOperand(1)))
        continue;
      auto *frozen =
          new FreezeInst(&division, "", std::next(division.getIterator()));
      division.replaceAllUsesWith(frozen);
      frozen->setOperand(0, &division);
    }
  }
}

/// A phi counts, since the assembler unrolls loops.
static bool feedsExtremum(Value *value, Intrinsic::ID kind) {
  return any_of(value->users(), [&](User *user) {
    if (auto *extremum = dyn_cast<MinMaxIntrinsic>(user))
      return extremum->getIntrinsicID() == kind;
    if (isa<CastInst, FreezeInst, ExtractElementInst, InsertElementInst,
            ShuffleVectorInst>(user))
      return feedsExtremum(user, kind);
    return isa<PHINode>(user);
  });
}

void hidet::separateExtrema(Module &module) {
  SmallVector<MinMaxIntrinsic *> inner;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *extremum = dyn_cast<MinMaxIntrinsic>(&instruction);
          extremum && extremum->getType()->getScalarSizeInBits() <= 32 &&
          feedsExtremum(extremum, extremum->getIntrinsicID()))
        inner.push_back(extremum);

  DenseMap<Function *, Value *> zeros;
  for (MinMaxIntrinsic *extremum : inner) {
    Function *function = extremum->getFunction();
    IRBuilder<> builder(module.getContext());
    builder.SetInsertPointPastAllocas(function);
    // Grids have one dimension.
    Value *&blockZ = zeros[function];
    if (!blockZ)
      blockZ = builder.CreateCall(module.getOrInsertFunction(
          "llvm.nvvm.read.ptx.sreg.ctaid.z", builder.getInt32Ty()));
    builder.SetInsertPoint(extremum->getNextNode());
    Type *type = extremum->getType();
    Value *zero = builder.CreateTrunc(blockZ, type->getScalarType());
    if (auto *vector = dyn_cast<VectorType>(type))
      zero = builder.CreateVectorSplat(vector->getElementCount(), zero);
    Value *sum = builder.CreateAdd(extremum, zero);
    extremum->replaceUsesWithIf(sum,
                                [&](Use &use) { return use.getUser() != sum; });
  }
}

static void spellStreamingLoad(LoadInst *load) {
  uint64_t bytes = load->getType()->getPrimitiveSizeInBits() / 8;
  if ((bytes != 8 && bytes != 16) || load->getAlign() < bytes ||
      load->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GLOBAL)
    return;
  IRBuilder<> builder(load);
  SmallVector<Type *> words(bytes / 4, builder.getInt32Ty());
  auto *type = FunctionType::get(StructType::get(load->getContext(), words),
                                 load->getPointerOperandType(), false);
  auto [text, constraints] =
      bytes == 8 ? std::pair("ld.global.cs.v2.b32 {$0, $1}, [$2];", "=r,=r,l")
                 : std::pair("ld.global.cs.v4.b32 {$0, $1, $2, $3}, [$4];",
                             "=r,=r,=r,=r,l");
  Value *results = builder.CreateCall(
      InlineAsm::get(type, text, constraints, /*hasSideEffects=*/true),
      load->getPointerOperand());
  Value *vector =
      PoisonValue::get(FixedVectorType::get(words.front(), words.size()));
  for (unsigned word : seq(words.size()))
    vector = builder.CreateInsertElement(
        vector, builder.CreateExtractValue(results, word), word);
  load->replaceAllUsesWith(builder.CreateBitCast(vector, load->getType()));
  load->eraseFromParent();
}

void hidet::spellStreamingLoads(Module &module) {
  for (Function &function : module)
    for (Instruction &each : make_early_inc_range(instructions(function)))
      if (auto *load = dyn_cast<LoadInst>(&each);
          load && load->hasMetadata(LLVMContext::MD_nontemporal))
        spellStreamingLoad(load);
}
