//===- PlanBuilder.cpp - From lowered IR to the runtime's plan ------------===//

#include "Target/PlanBuilder.h"
#include "Graph/IR/KnownAttrs.h"
#include "HidetDialect/Format/Commands.h"
#include "HidetDialect/Graph/Transforms/Entries.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Support/DiskCache.h"
#include "HidetDialect/Task/IR/CheckOps.h"
#include "Task/IR/Examples.h"
#include "Task/IR/ModuleLayout.h"
#include "Task/IR/OriginAttr.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;
namespace command = runtime::command;
using runtime::Buffer;
using runtime::Commands;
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
  plan::BufferType type = plan::getType(value);
  return {getDType(type.getElementType()), Exprs(type.getShape())};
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

static std::vector<runtime::InputExample> getExamples(TaskOp task) {
  std::vector<runtime::InputExample> examples;
  if (auto found = readExamples(task, task->getAttr(kExamplesAttr)))
    for (const Example &example : *found)
      examples.push_back({example.input, example.columns, example.usedRows});
  return examples;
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
  SmallVector<runtime::PixelWalk, 0> walks;
  for (auto [step, lower, upper] :
       llvm::zip_equal(map.getSteps(), map.getLower(), map.getUpper()))
    walks.push_back({step, lower, upper});
  return runtime::TensorMapArgument{number(map.getSource()),
                                    map.getOffset(),
                                    Exprs(map.getExtents()),
                                    Exprs(map.getStrides()),
                                    llvm::to_vector_of<unsigned>(map.getBox()),
                                    map.getSwizzle().getBytes(),
                                    map.getRoundsToTf32(),
                                    walks};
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
                : result.target == "cpu" ? Kind::HostObject
                                         : Kind::SimulatorObject;
    for (TaskOp task : lowered.getOps<TaskOp>())
      candidates[task.getSymNameAttr()] = {task, result.images.size()};
    result.images.push_back({kind, code->str()});
    imageHashes.push_back(hashText({*code}));
    return success();
  }

  LogicalResult addEntry(plan::EntryOp entry) {
    result.commands = getCommands(*entry.getBody());
    // The requirements that the inputs decide are checked before a run.
    runtime::SymbolSet late = findDataSymbols(result);
    std::erase_if(result.commands, [&](const runtime::Command &command) {
      const auto *requirement = command.as<runtime::Requirement>();
      if (!requirement || runtime::mentionsAny(requirement->slacks, late))
        return false;
      result.requirements.push_back(*requirement);
      return true;
    });
    return success(isValid);
  }

  runtime::Plan result;

private:
  Buffer &addBuffer(Value value, Buffer::Kind kind) {
    buffers[value] = result.buffers.size();
    return result.buffers.emplace_back(Buffer{kind, getTensorType(value)});
  }

  std::vector<unsigned> getBuffers(ValueRange values) const {
    std::vector<unsigned> numbers;
    for (Value value : values)
      numbers.push_back(buffers.lookup(value));
    return numbers;
  }

  static std::vector<std::string> getNames(ArrayAttr names) {
    auto texts = names.getAsValueRange<StringAttr>();
    return {texts.begin(), texts.end()};
  }

  /// Adds what `op` says to the tables of the plan.
  void declare(Operation *op) {
    using Kind = Buffer::Kind;
    if (auto input = dyn_cast<plan::InputOp>(op)) {
      result.inputs.push_back(result.buffers.size());
      Buffer &buffer = addBuffer(input, Kind::Input);
      buffer.name = input.getName();
      buffer.isState = plan::getType(input).getKind() == plan::Kind::State;
    } else if (auto constant = dyn_cast<plan::ConstantOp>(op)) {
      addBuffer(constant, Kind::Constant).bytes = getBytes(constant.getValue());
    } else if (auto parameter = dyn_cast<plan::ParameterOp>(op)) {
      addBuffer(parameter, Kind::Parameter).name = parameter.getName();
    } else if (auto view = dyn_cast<plan::ViewOp>(op)) {
      addBuffer(view, Kind::Alias).aliasOf = buffers.lookup(view.getSource());
    } else if (isa<plan::AllocOp, plan::VariableOp>(op)) {
      addBuffer(op->getResult(0), Kind::Computed);
    } else if (auto dispatch = dyn_cast<plan::DispatchOp>(op)) {
      addStep(dispatch);
    } else if (auto check = dyn_cast<plan::CheckOnHostOp>(op)) {
      result.indexChecks.push_back({buffers.lookup(check.getIndices()),
                                    Exprs(check.getDims()),
                                    check.getUser().str()});
    } else if (auto end = dyn_cast<plan::ReturnOp>(op)) {
      result.outputs = getBuffers(end.getOutputs());
      result.outputNames = getNames(end.getNames());
    }
  }

  /// What a run does for `op`, which has just been declared.
  std::optional<runtime::Command> getCommand(Operation *op) {
    using Result = std::optional<runtime::Command>;
    auto number = [&](Value buffer) { return buffers.lookup(buffer); };
    auto wrap = [](auto each) { return Result({std::move(each)}); };
    return TypeSwitch<Operation *, Result>(op)
        .Case([&](plan::AllocOp alloc) {
          return plan::isWeight(alloc) ? Result()
                                       : wrap(command::Allocate{number(alloc)});
        })
        .Case([&](plan::VariableOp variable) {
          return wrap(command::Allocate{number(variable), /*isVariable=*/true});
        })
        .Case([&](plan::FreeOp free) {
          return wrap(command::Free{number(free.getBuffer())});
        })
        .Case([&](plan::DispatchOp dispatch) {
          auto step = unsigned(result.steps.size() - 1);
          return dispatch.runsAtLoad() ? Result()
                                       : wrap(command::Dispatch{step});
        })
        .Case([&](plan::BarrierOp) { return wrap(command::Barrier{}); })
        .Case([&](plan::CopyOp copy) {
          return wrap(
              command::Copy{number(copy.getFrom()), number(copy.getTo())});
        })
        .Case([&](plan::IfOp branch) {
          return wrap(command::If{number(branch.getCondition()),
                                  getCommands(branch.getThenRegion().front()),
                                  getCommands(branch.getElseRegion().front())});
        })
        .Case([&](plan::WhileOp loop) {
          return wrap(command::While{number(loop.getCondition()),
                                     getCommands(*loop.getBody())});
        })
        .Case([&](plan::DefineOp define) {
          return wrap(command::Define{getNames(define.getSymbols()),
                                      number(define.getSizes()),
                                      define.getUser().str()});
        })
        .Case([&](plan::AssignOp assign) {
          return wrap(command::Assign{
              getNames(assign.getSymbols()), Exprs(assign.getValues()),
              getBuffers(assign.getFrom()), getBuffers(assign.getTo())});
        })
        .Case([&](plan::CallOp call) {
          return wrap(command::Call{call.getName().str(),
                                    getBuffers(call.getInputs()),
                                    getBuffers(call.getOutputs())});
        })
        .Case([&](plan::RequireOp require) {
          return wrap(runtime::Requirement{Exprs(require.getSlacks()),
                                           require.getReason().str()});
        })
        .Default(Result());
  }

  Commands getCommands(Block &block) {
    Commands commands;
    for (Operation &op : block) {
      declare(&op);
      if (std::optional<runtime::Command> command = getCommand(&op))
        commands.push_back(std::move(*command));
    }
    return commands;
  }

  void addStep(plan::DispatchOp call) {
    auto [known, isNew] = tasks.try_emplace(call.getCallees(), tasks.size());
    if (isNew)
      isValid &= succeeded(addTask(call));
    if (call.runsAtLoad())
      result.loadSteps.push_back(result.steps.size());
    result.steps.push_back({known->second, getBuffers(call.getInputs()),
                            getBuffers(call.getOutputs()),
                            getOrigin(call, result.target != "cpu")});
  }

  LogicalResult addTask(plan::DispatchOp call) {
    runtime::Task &added = result.tasks.emplace_back();
    llvm::append_range(added.updated, call.getUpdates());
    for (Value input : call.getInputs())
      added.inputs.push_back(getTensorType(input));
    for (Value output : call.getOutputs())
      added.outputs.push_back(getTensorType(output));

    // The launches and the code say all that a measurement depends on.
    std::string identity;
    llvm::raw_string_ostream os(identity);
    for (auto name : call.getCallees().getAsRange<FlatSymbolRefAttr>()) {
      auto [task, image] = candidates.lookup(name.getAttr());
      FailureOr<runtime::Candidate> candidate = getCandidate(task, image);
      if (failed(candidate))
        return failure();
      if (task.getTrusted())
        added.trusted = added.candidates.size();
      std::vector<runtime::DataCheck> checks = getChecks(task);
      if (!added.candidates.empty() && checks.size() != added.checks.size())
        return task.emitOpError("has other checks than the first candidate");
      added.checks = std::move(checks);
      added.candidates.push_back(std::move(*candidate));
      added.name = task.getSchedule() ? name.getValue().rsplit("_c").first
                                      : name.getValue();
      added.requirements = getConditions<RequireOp>(task);
      added.examples = getExamples(task);
      task->print(os, OpPrintingFlags().useLocalScope().assumeVerified());
      os << imageHashes[image];
    }
    added.key = hashText({identity});
    return success();
  }

  /// Each lowered task, with the number of its image.
  DenseMap<StringAttr, std::pair<TaskOp, unsigned>> candidates;
  SmallVector<std::string> imageHashes;
  DenseMap<ArrayAttr, unsigned> tasks;
  DenseMap<Value, unsigned> buffers;
  bool isValid = true;
};

} // namespace

static FailureOr<plan::EntryOp> findEntry(ModuleOp module) {
  if (auto named =
          module.lookupSymbol<plan::EntryOp>(graph::getEntryName(module)))
    return named;
  auto entries = llvm::to_vector(module.getOps<plan::EntryOp>());
  if (entries.size() == 1 && !module->hasAttr(graph::kEntryAttr))
    return entries.front();
  return graph::refuseEntries(
      module, llvm::map_to_vector(entries, [](plan::EntryOp entry) {
        return entry.getSymName();
      }));
}

FailureOr<runtime::Plan> hidet::buildPlan(ModuleOp graph,
                                          ArrayRef<ModuleOp> lowered) {
  const Architecture *architecture = getArchitecture(graph);
  FailureOr<plan::EntryOp> entry = findEntry(graph);
  if (!architecture || failed(entry))
    return failure();
  PlanBuilder builder;
  builder.result.target = architecture->name;
  if (auto space = graph->getAttrOfType<IntegerAttr>(kSpaceAttr))
    builder.result.space = space.getValue().getZExtValue();
  for (ModuleOp module : lowered)
    if (failed(builder.addCode(module)))
      return failure();
  if (failed(builder.addEntry(*entry)))
    return failure();
  return std::move(builder.result);
}
