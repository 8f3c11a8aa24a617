//===- StepLayout.cpp - The signature of a step graph ---------------------===//

#include "Runtime/Serving/StepLayout.h"

#include "HidetDialect/Format/Tensor.h"
#include "Support/Errors.h"

#include "llvm/ADT/Sequence.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::helper::step;

static std::optional<PoolLayout> readTable(llvm::StringRef name) {
  PoolLayout pool{.isForSource = name == kSourceTable};
  if (name == kAllTable || pool.isForSource ||
      (name.consume_front(kWindowTable) &&
       !name.getAsInteger(10, pool.window) && pool.window > 0))
    return pool;
  return std::nullopt;
}

/// 0 unless the tensor has this rank, and that dim is a number.
static int64_t getSize(const TensorType &type, size_t rank, size_t axis) {
  return type.shape.size() == rank ? type.shape[axis].getConstant().value_or(0)
                                   : 0;
}

bool StepLayout::isStepGraph(const Plan &plan) {
  return plan.inputs.size() > kFirstPool && plan.outputs.size() == 1 &&
         readTable(plan.buffers[plan.inputs[kFirstPool]].name);
}

llvm::Expected<StepLayout> StepLayout::read(const Plan &plan) {
  if (!isStepGraph(plan))
    return makeError("the model is no step graph of a language model");
  const TensorType &logits = plan.buffers[plan.outputs.front()].type;
  StepLayout layout{.vocabulary = getSize(logits, 2, 1),
                    .logits = logits.dtype};
  if (layout.vocabulary < 1 || !isFloat(logits.dtype))
    return makeError("a step graph cannot give logits of {0}",
                     toString(logits));

  for (auto position : llvm::seq<unsigned>(kFirstPool, plan.inputs.size())) {
    const Buffer &input = plan.buffers[plan.inputs[position]];
    int64_t pageSize = getSize(input.type, 4, 2);
    if (std::optional<PoolLayout> pool = readTable(input.name)) {
      pool->table = position;
      layout.pools.push_back(*pool);
    } else if (input.isState && pageSize > 0 && getSize(input.type, 4, 1) > 0 &&
               getSize(input.type, 4, 3) > 0 &&
               llvm::is_contained({int64_t(0), pageSize}, layout.pageSize)) {
      layout.pageSize = pageSize;
      layout.pools.back().states.push_back(position);
    } else if (!layout.source && layout.pools.back().isForSource &&
               getSize(input.type, 2, 1) > 0) {
      layout.source = position;
    } else {
      return makeError("a step graph cannot take {0} as its input {1}",
                       toString(input.type), position);
    }
  }
  for (const PoolLayout &pool : layout.pools)
    if (pool.states.empty() || (pool.isForSource && !layout.source))
      return makeError("the input {0} of a step graph is a table, but the "
                       "inputs that belong to it are missing",
                       pool.table);
  return layout;
}
