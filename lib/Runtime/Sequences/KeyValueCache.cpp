//===- KeyValueCache.cpp - The keys and values of a decoder ---------------===//

#include "HidetDialect/Runtime/KeyValueCache.h"

#include "Format/Helpers.h"
#include "Runtime/Transfer.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

/// Empty if `dim` is not just a symbol.
static std::string getSymbol(const Expr &dim) {
  return dim.getAtom() ? dim.getAtom()->name : "";
}

static bool isDecoder(const Plan &plan) {
  if (plan.inputs.size() <= helper::kFirstCached || plan.outputs.size() != 1)
    return false;
  auto getInput = [&](unsigned position) -> const Buffer & {
    return plan.buffers[plan.inputs[position]];
  };
  const TensorType &logits = plan.buffers[plan.outputs.front()].type;
  const Exprs &first = getInput(helper::kFirstCached).type.shape;
  auto isTable = [&](unsigned position) {
    const TensorType &type = getInput(position).type;
    return type.dtype == DType::I32 && type.shape.size() == 1;
  };
  auto isCached = [&](unsigned buffer) {
    const Exprs &shape = plan.buffers[buffer].type.shape;
    return plan.buffers[buffer].isState && shape.size() == 4 &&
           shape[0] == first[0] && shape[2] == first[2];
  };
  return isTable(helper::kSelection) && isTable(helper::kLengths) &&
         isFloat(logits.dtype) && logits.shape.size() == 2 &&
         logits.shape[1].getConstant() > 0 &&
         llvm::all_of(llvm::drop_begin(plan.inputs, helper::kFirstCached),
                      isCached) &&
         !getSymbol(first[0]).empty() && !getSymbol(first[2]).empty();
}

Error runtime::checkDecoder(const Plan &plan) {
  if (isDecoder(plan))
    return Error::success();
  return makeError("the model is no decoder with a key-value cache; --kv-cache "
                   "makes one of a graph with past and present");
}

Expected<std::unique_ptr<KeyValueCache>>
KeyValueCache::create(const Plan &decoder, Device &device, int64_t capacity,
                      int64_t maxLength) {
  HIDET_TRY(checkDecoder(decoder));
  constexpr int64_t kLimit = 1 << 24;
  if (std::min(capacity, maxLength) < 1 ||
      std::max(capacity, maxLength) > kLimit)
    return makeError("a cache of {0} sequences of {1} tokens is unsupported; "
                     "both must be from 1 to {2}",
                     capacity, maxLength, kLimit);
  std::unique_ptr<KeyValueCache> cache(
      new KeyValueCache(device, capacity, maxLength));
  const Exprs &shape =
      decoder.buffers[decoder.inputs[helper::kFirstCached]].type.shape;
  Bindings sizes{
      {{getSymbol(shape[0]), capacity}, {getSymbol(shape[2]), maxLength}}};
  for (unsigned buffer :
       llvm::drop_begin(decoder.inputs, helper::kFirstCached)) {
    HIDET_TRY_ASSIGN(StaticType type,
                     StaticType::get(decoder.buffers[buffer].type, sizes));
    Allocation &memory = cache->memory.emplace_back();
    HIDET_TRY(reserve(device, memory, type.getNumBytes()));
    HIDET_TRY(device.fill(memory.getAddress(), 0, type.getNumBytes()));
    cache->cached.push_back({std::move(type), memory.getAddress()});
  }
  HIDET_TRY(reserve(device, cache->selection, capacity * sizeof(int32_t)));
  return cache;
}

Expected<std::vector<DeviceTensor>>
KeyValueCache::getInputs(const DeviceTensor &tokens) const {
  HIDET_TRY(checkInStep(true));
  ArrayRef<int64_t> shape = tokens.type.getShape();
  if (shape.size() != 2 || llvm::any_of(getBatch(), [&](const Member &member) {
        return member.newTokens < shape[1];
      }))
    return makeError("the tokens, {0}, do not fit the lengths of this step",
                     tokens.type.str());
  auto getTable = [](const Allocation &table, int64_t size) {
    return DeviceTensor{cantFail(StaticType::get(DType::I32, size)),
                        table.getAddress()};
  };
  std::vector inputs{tokens, getTable(selection, std::ssize(getBatch())),
                     getTable(lengths, capacity)};
  llvm::append_range(inputs, cached);
  return inputs;
}

/// One copy for each tensor, up to the parent's last token in the last group.
Error KeyValueCache::onFork(const Sequence &parent, int64_t slot) {
  for (const auto &[type, address] : cached) {
    uint64_t slotBytes = type.getNumBytes() / capacity;
    uint64_t unused = (maxLength - parent.length) * type.getShape()[3] *
                      getByteSize(type.getDType());
    HIDET_TRY(device.copy(address + slot * slotBytes,
                          address + parent.slot * slotBytes,
                          slotBytes - std::min(unused, slotBytes)));
  }
  return Error::success();
}

Error KeyValueCache::onBegin(ArrayRef<Member> members) {
  std::vector<int32_t> slots, held(capacity);
  for (const Member &member : members) {
    slots.push_back(int32_t(member.sequence->slot));
    held[member.sequence->slot] = int32_t(member.sequence->length);
  }
  HIDET_TRY(upload(device, selection, slots));
  return upload(device, lengths, held);
}
