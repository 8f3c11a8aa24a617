//===- PlanBuilder.cpp - From lowered IR to the runtime's plan ------------===//

#include "Target/PlanBuilder.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Support/DiskCache.h"
#include "HidetDialect/Task/IR/CheckOps.h"
#include "Task/IR/ModuleLayout.h"
#include "Task/IR/OriginAttr.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
using runtime::Buffer;
using runtime::DType;

std::optional<StringRef> hidet::getCode(ModuleOp lowered) {
  Operation *code = lowered.lookupSymbol(kKernelsSymbol);
  if (auto object = dyn_cast_if_present<ObjectOp>(code))
    return object.getBytes();
  if (auto binary = dyn_cast_if_present<gpu::BinaryOp>(code))
    return cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject().strref();
  return std::nullopt;
}

static DType getDType(Type type) {
  if (isa<FloatType>(type))
    return type.isF16()    ? DType::F16
           : type.isBF16() ? DType::BF16
           : type.isF32()  ? DType::F32
                           : DType::F64;
  if (type.isInteger(1))
    return DType::Bool;
  constexpr std::array kSigned{DType::I8, DType::I16, DType::I32, DType::I64};
  constexpr std::array kUnsigned{DType::U8, DType::U16, DType::U32, DType::U64};
  return (type.isUnsignedInteger()
              ? kUnsigned
              : kSigned)[llvm::Log2_64(getElementBytes(type))];
}

static runtime::TensorType getTensorType(Value value) {
  if (auto buffer = dyn_cast<BufferType>(value.getType()))
    return {getDType(buffer.getElementType()), Exprs(buffer.getShape())};
  return {getDType(getElementTypeOrSelf(value)),
          graph::getShape(value.getType())};
}

/// The elements as the runtime lays them out: no splats and no packed bits.
static std::string getBytes(DenseElementsAttr elements) {
  if (elements.getElementType().isInteger(1))
    return {elements.value_begin<bool>(), elements.value_end<bool>()};
  StringRef raw(elements.getRawData().data(), elements.getRawData().size());
  std::string bytes;
  for (int64_t copies = elements.isSplat() ? elements.size() : 1; copies > 0;
       --copies)
    bytes += raw;
  return bytes;
}

template <typename ConditionOp>
static std::vector<runtime::Guard> getConditions(TaskOp task) {
  using Kind = runtime::Guard::Kind;
  std::vector<runtime::Guard> conditions;
  for (ConditionOp op : task.getOps<ConditionOp>())
    conditions.push_back(
        {op.getValue(),
         op.getRelation() == Relation::MultipleOf ? Kind::MultipleOf
         : op.getRelation() == Relation::AtMost   ? Kind::AtMost
                                                  : Kind::AtLeast,
         int64_t(op.getBound())});
  return conditions;
}

static std::vector<runtime::DataCheck> getChecks(TaskOp task) {
  using Kind = runtime::DataCheck::Kind;
  std::vector<runtime::DataCheck> checks;
  for (ReportOp op : task.getOps<ReportOp>())
    checks.push_back({op.getKind() == graph::CheckKind::Index ? Kind::Index
                      : op.getKind() == graph::CheckKind::Position
                          ? Kind::Position
                          : Kind::Divisor,
                      Exprs(op.getDims()), op.getUser().str()});
  return checks;
}

static runtime::Argument getArgument(Value value, ArrayRef<Value> tensors) {
  auto number = [&](Value buffer) -> unsigned {
    return llvm::find(tensors, buffer) - tensors.begin();
  };
  auto map = value.getDefiningOp<TensorMapOp>();
  if (!map)
    return runtime::TensorArgument{number(value)};
  return runtime::TensorMapArgument{number(map.getSource()),
                                    map.getOffset(),
                                    Exprs(map.getExtents()),
                                    Exprs(map.getStrides()),
                                    llvm::to_vector_of<unsigned>(map.getBox()),
                                    map.getSwizzle().getBytes(),
                                    map.getRoundsToTf32()};
}

static FailureOr<runtime::Candidate> getCandidate(TaskOp task, unsigned image) {
  runtime::Candidate candidate;
  candidate.schedule = task.getSchedule() ? task.getScheduleAttr().str()
                                          : task.getSymName().str();
  if (task.getTrusted())
    candidate.schedule += " (trusted)";
  candidate.guards = getConditions<GuardOp>(task);
  candidate.cost = task.getCost().value_or(0);

  SmallVector<Value> tensors(task.getBody()->getArguments());
  auto addScratch = [&](Value buffer) {
    tensors.push_back(buffer);
    candidate.scratch.push_back(getTensorType(buffer));
  };
  llvm::for_each(task.getOps<ReportOp>(), addScratch);
  for (Operation &op : *task.getBody()) {
    if (auto scratch = dyn_cast<ScratchOp>(op)) {
      addScratch(scratch);
    } else if (auto launch = dyn_cast<LaunchOp>(op)) {
      std::vector<runtime::Argument> arguments;
      for (Value value : launch.getArguments())
        arguments.push_back(getArgument(value, tensors));
      for (const Expr &scalar : launch.getScalars())
        arguments.emplace_back(runtime::ScalarArgument{scalar});
      candidate.launches.push_back(
          {image, launch.getKernel().str(), launch.getBlocks(),
           launch.getThreads(), launch.getCluster(), launch.getSharedBytes(),
           launch.getStartsEarly(), std::move(arguments)});
    } else if (!isa<GuardOp, ReportOp, RequireOp, TensorMapOp>(op)) {
      return op.emitOpError("is unsupported in a lowered task");
    }
  }
  return candidate;
}

namespace {

class PlanBuilder {
public:
  LogicalResult addCode(ModuleOp lowered) {
    std::optional<StringRef> code = getCode(lowered);
    if (!code)
      return emitError(lowered.getLoc(), "the module has no compiled kernels");
    using Kind = runtime::Image::Kind;
    Kind kind = !lowered.lookupSymbol<ObjectOp>(kKernelsSymbol) ? Kind::Ptx
                : plan.target == "cpu" ? Kind::HostObject
                                       : Kind::SimulatorObject;
    for (TaskOp task : lowered.getOps<TaskOp>())
      candidates[task.getSymNameAttr()] = {task, plan.images.size()};
    plan.images.push_back({kind, code->str()});
    imageHashes.push_back(hashText({*code}));
    return success();
  }

  LogicalResult addEntry(func::FuncOp entry) {
    constexpr StringLiteral kName = graph::GraphDialect::kNameAttrName;
    for (BlockArgument input : entry.getArguments()) {
      if (auto fault = graph::findTypeFault(input.getType()))
        return emitError(input.getLoc(), *fault);
      auto name =
          entry.getArgAttrOfType<StringAttr>(input.getArgNumber(), kName);
      plan.inputs.push_back(plan.buffers.size());
      addBuffer(input, Buffer::Kind::Input).name = name ? name.str() : "";
    }
    for (unsigned position = 0; position < entry.getNumResults(); ++position) {
      auto name = entry.getResultAttrOfType<StringAttr>(position, kName);
      plan.outputNames.push_back(name ? name.str() : "");
    }
    return success(llvm::all_of(
        entry.front(), [&](Operation &op) { return succeeded(addOp(&op)); }));
  }

  runtime::Plan plan;

private:
  Buffer &addBuffer(Value value, Buffer::Kind kind) {
    buffers[value] = plan.buffers.size();
    return plan.buffers.emplace_back(Buffer{kind, getTensorType(value)});
  }

  std::vector<unsigned> getBuffers(ValueRange values) const {
    std::vector<unsigned> numbers;
    for (Value value : values)
      numbers.push_back(buffers.lookup(value));
    return numbers;
  }

  LogicalResult addOp(Operation *op) {
    if (auto call = dyn_cast<task::CallOp>(op))
      return addStep(call);
    if (auto constant = dyn_cast<graph::ConstantOp>(op))
      addBuffer(constant, Buffer::Kind::Constant).bytes =
          getBytes(constant.getValue());
    else if (auto parameter = dyn_cast<graph::ParameterOp>(op))
      addBuffer(parameter, Buffer::Kind::Parameter).name = parameter.getName();
    else if (auto reshape = dyn_cast<graph::ReshapeOp>(op))
      addBuffer(reshape, Buffer::Kind::Alias).aliasOf =
          buffers.lookup(reshape.getInput());
    else if (auto check = dyn_cast<graph::CheckIndicesOp>(op))
      plan.indexChecks.push_back({buffers.lookup(check.getIndices()),
                                  Exprs(check.getDims().getExprs()),
                                  check.getUser().str()});
    else if (auto require = dyn_cast<graph::RequireOp>(op))
      plan.requirements.push_back(
          {Exprs(require.getSlacks().getExprs()), require.getReason().str()});
    else if (isa<func::ReturnOp>(op))
      plan.outputs = getBuffers(op->getOperands());
    else
      return op->emitOpError("is unsupported in a lowered graph");
    return success();
  }

  LogicalResult addStep(task::CallOp call) {
    auto [known, isNew] = tasks.try_emplace(call.getCallees(), tasks.size());
    if (isNew && failed(addTask(call)))
      return failure();
    for (Value output : call.getOutputs())
      addBuffer(output, Buffer::Kind::Computed);
    plan.steps.push_back({known->second, getBuffers(call.getInputs()),
                          getBuffers(call.getOutputs()),
                          getOrigin(call, plan.target != "cpu")});
    return success();
  }

  LogicalResult addTask(task::CallOp call) {
    runtime::Task &result = plan.tasks.emplace_back();
    for (Value input : call.getInputs())
      result.inputs.push_back(getTensorType(input));
    for (Value output : call.getOutputs())
      result.outputs.push_back(getTensorType(output));

    // The launches and the code say all that a measurement depends on.
    std::string identity;
    llvm::raw_string_ostream os(identity);
    for (auto name : call.getCallees().getAsRange<FlatSymbolRefAttr>()) {
      auto [task, image] = candidates.lookup(name.getAttr());
      FailureOr<runtime::Candidate> candidate = getCandidate(task, image);
      if (failed(candidate))
        return failure();
      if (task.getTrusted())
        result.trusted = result.candidates.size();
      std::vector<runtime::DataCheck> checks = getChecks(task);
      if (!result.candidates.empty() && checks.size() != result.checks.size())
        return task.emitOpError("has other checks than the first candidate");
      result.checks = std::move(checks);
      result.candidates.push_back(std::move(*candidate));
      result.name = task.getSchedule() ? name.getValue().rsplit("_c").first
                                       : name.getValue();
      result.requirements = getConditions<RequireOp>(task);
      task->print(os, OpPrintingFlags().useLocalScope().assumeVerified());
      os << imageHashes[image];
    }
    result.key = hashText({identity});
    return success();
  }

  /// Each lowered task, with the number of its image.
  DenseMap<StringAttr, std::pair<TaskOp, unsigned>> candidates;
  SmallVector<std::string> imageHashes;
  DenseMap<ArrayAttr, unsigned> tasks;
  DenseMap<Value, unsigned> buffers;
};

} // namespace

FailureOr<runtime::Plan> hidet::buildPlan(ModuleOp graph,
                                          ArrayRef<ModuleOp> lowered) {
  const Architecture *architecture = getArchitecture(graph);
  FailureOr<func::FuncOp> entry = graph::findEntry(graph);
  if (!architecture || failed(entry))
    return failure();
  PlanBuilder builder;
  builder.plan.target = architecture->name;
  if (auto space = graph->getAttrOfType<IntegerAttr>(kSpaceAttr))
    builder.plan.space = space.getValue().getZExtValue();
  for (ModuleOp module : lowered)
    if (failed(builder.addCode(module)))
      return failure();
  if (failed(builder.addEntry(*entry)))
    return failure();
  return std::move(builder.plan);
}
