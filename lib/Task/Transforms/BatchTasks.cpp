//===- BatchTasks.cpp - One launch for many small tasks -------------------===//

#include "HidetDialect/Graph/IR/StateOps.h"
#include "HidetDialect/Task/Transforms/Passes.h"
#include "Task/IR/OriginAttr.h"
#include "Task/Transforms/Callees.h"
#include "Task/Transforms/EarlyLoads.h"
#include "Task/Transforms/Ordering.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

namespace hidet::task {
#define GEN_PASS_DEF_BATCHTASKS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// A task that writes more takes much longer than its launch.
constexpr int64_t kMaxTaskBytes = 2 << 20;
/// The results of a batch are all alive at once, and should stay in L2.
constexpr int64_t kMaxBatchBytes = 16 << 20;
/// Half of what a kernel can take.
constexpr size_t kMaxBatchArguments = 256;
constexpr int64_t kMaxStateElements = 256;

namespace {
struct Member {
  CallOp call;
  TaskOp task;
  /// Those that it writes.
  int64_t bytes;
};

struct Batch {
  bool hasRoomFor(Member &member) const {
    return bytes + member.bytes <= kMaxBatchBytes &&
           arguments + member.task.getBody()->getNumArguments() <=
               kMaxBatchArguments;
  }
  void add(Member member) {
    bytes += member.bytes;
    arguments += member.task.getBody()->getNumArguments();
    members.push_back(member);
  }

  SmallVector<Member> members;
  int64_t bytes = 0;
  size_t arguments = 0;
};
} // namespace

static Value getSource(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<graph::ReshapeOp>())
    tensor = reshape.getInput();
  return tensor;
}

/// An input, or the first value of a state as small as a counter. The new value
/// of a state may need a copy if it is computed early.
static bool isInput(Value tensor) {
  auto read = tensor.getDefiningOp<graph::ReadOp>();
  if (!read)
    return isa<BlockArgument>(tensor);
  auto type = cast<RankedTensorType>(tensor.getType());
  return type.hasStaticShape() && type.getNumElements() <= kMaxStateElements &&
         llvm::all_of(
             llvm::make_range(read->getBlock()->begin(), read->getIterator()),
             llvm::IsaPred<graph::ReadOp, graph::ReshapeOp, graph::ConstantOp,
                           graph::ParameterOp>);
}

/// Whether all that `call` reads is there when its function begins. A call that
/// reads weights alone runs once, and needs no batch.
static bool readsOnlyInputs(CallOp call) {
  auto sources = llvm::map_range(call.getInputs(), getSource);
  return llvm::any_of(sources, isInput) &&
         llvm::all_of(sources, [](Value source) {
           return isa<TensorType>(source.getType()) &&
                  (isInput(source) ||
                   isa<graph::ConstantOp, graph::ParameterOp>(
                       source.getDefiningOp()));
         });
}

/// One with a loop, a check or an update keeps the schedule that suits it.
static bool isPlain(TaskOp task) {
  auto findLoop = [](LoopLikeOpInterface) { return WalkResult::interrupt(); };
  return !task.getStateAttr() && !task.walk(findLoop).wasInterrupted() &&
         llvm::hasSingleElement(*task.getBody()) &&
         isa<ComputeOp>(task.getAnchor()) &&
         llvm::all_of(task.getBody()->getArguments(), getStaticBytes);
}

static std::optional<Member> findMember(const Callees &callees, CallOp call) {
  TaskOp task = callees.find(call);
  if (!task || !isPlain(task) || !readsOnlyInputs(call))
    return std::nullopt;
  int64_t bytes =
      llvm::sum_of(llvm::map_range(task.getOutputs(), getStaticBytes));
  return bytes <= kMaxTaskBytes ? std::optional(Member{call, task, bytes})
                                : std::nullopt;
}

/// No member reads another's result, so their errors do not add up.
static runtime::Origin joinOrigins(MutableArrayRef<Member> members) {
  runtime::Origin sum;
  for (Member &member : members) {
    runtime::Origin own = getOrigin(member.call, /*isOnGpu=*/false);
    llvm::append_range(sum.ops, own.ops);
    sum.flops = sum.flops + own.flops;
    sum.bytes = sum.bytes + own.bytes;
    sum.roundings = std::max(sum.roundings, own.roundings);
    if (own.fractionBits &&
        (!sum.fractionBits || own.fractionBits < sum.fractionBits))
      sum.fractionBits = own.fractionBits;
  }
  return sum;
}

static void join(MutableArrayRef<Member> members, SymbolTable &symbols) {
  SmallVector<Value> operands, results, inputs, outputs;
  for (Member &member : members) {
    llvm::append_range(operands, member.call.getInputs());
    llvm::append_range(results, member.call.getResults());
    llvm::append_range(inputs, member.task.getInputs());
    llvm::append_range(outputs, member.task.getOutputs());
  }
  CallOp first = members.front().call;
  for (Value operand : operands)
    moveAbove(operand, first);

  OpBuilder b(members.front().task);
  auto task =
      TaskOp::create(b, first.getLoc(), "batch", ValueRange(inputs).getTypes(),
                     ValueRange(outputs).getTypes());
  for (auto [own, joined] :
       llvm::zip_equal(llvm::concat<Value>(inputs, outputs),
                       task.getBody()->getArguments()))
    own.replaceAllUsesWith(joined);
  b.setInsertionPoint(first);
  auto call = CallOp::create(
      b, first.getLoc(), ValueRange(results).getTypes(),
      b.getArrayAttr(FlatSymbolRefAttr::get(symbols.insert(task))), operands);
  setOrigin(call, joinOrigins(members), /*allowsTf32=*/false);
  for (auto [own, joined] : llvm::zip_equal(results, call.getResults()))
    own.replaceAllUsesWith(joined);
  for (Member &member : members) {
    member.task.getAnchor()->moveBefore(task.getBody(), task.getBody()->end());
    member.call.erase();
    symbols.erase(member.task);
  }
}

namespace {
struct BatchTasksPass : task::impl::BatchTasksBase<BatchTasksPass> {
  void runOnOperation() override {
    Callees callees(getOperation());
    SmallVector<Batch> batches;
    Block *block = nullptr;
    for (CallOp call : callees.calls) {
      std::optional<Member> member = findMember(callees, call);
      if (!member)
        continue;
      if (std::exchange(block, call->getBlock()) != call->getBlock() ||
          !batches.back().hasRoomFor(*member))
        batches.emplace_back();
      batches.back().add(*member);
    }
    for (Batch &batch : batches)
      if (batch.members.size() > 1)
        join(batch.members, callees.symbols);
  }
};
} // namespace
