//===- Lowering.cpp - Running the pipelines for a plan --------------------===//

#include "Compiler/Lowering.h"
#include "BuildId.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Support/DiskCache.h"
#include "HidetDialect/Target/Passes.h"
#include "HidetDialect/Task/IR/TaskOps.h"
#include "Schedule/Templates.h"
#include "Simulator/Passes.h"
#include "Support/Cancellable.h"
#include "Target/CodeGeneration.h"
#include "Target/PlanBuilder.h"
#include "Task/IR/ModuleLayout.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <mutex>

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

constexpr StringLiteral kCacheKind = "code";

bool hidet::isGraph(ModuleOp module) {
  return llvm::none_of(*module.getBody(), llvm::IsaPred<TaskOp, plan::EntryOp>);
}

/// Adds the stages that lead to candidates, as far as `module` needs them.
static void addFrontStages(OpPassManager &passes, ModuleOp module,
                           const CompileOptions &options,
                           const CompileEnvironment &environment) {
  bool remarks = environment.remarks != nullptr;
  if (module->hasAttr(kTargetAttr))
    return buildPlanPipeline(passes);
  if (isGraph(module))
    buildGraphPipeline(passes, options, remarks);
  buildTaskPipeline(passes, options, remarks);
}

/// Each of these passes leaves alone what is already past it.
static void addBackStages(OpPassManager &passes, const CompileOptions &options,
                          const CompileEnvironment &environment) {
  buildKernelPipeline(passes, options.target);
  if (!environment.simulate)
    return buildCodePipeline(passes, options.target);
  passes.addPass(sim::createConvertNVVMToSim());
  passes.addPass(createGenerateObject());
}

/// MLIR's dumps make LLVM take over the signals of the process, to remove a
/// file that is half written. They go back unless LLVM had them before.
static LogicalResult runAndDump(PassManager &passes, ModuleOp module,
                                StringRef folder) {
  // MLIR makes no parents, and goes on if it cannot write. With the dot, a
  // file of that name is an error.
  if (std::error_code code = llvm::sys::fs::create_directories(folder + "/."))
    return emitError(UnknownLoc::get(module.getContext()))
           << "cannot dump the IR into '" << folder << "': " << code.message();
  passes.enableIRPrintingToFileTree(
      /*shouldPrintBeforePass=*/nullptr,
      [](Pass *, Operation *) { return true; }, /*printModuleScope=*/false,
      /*printAfterOnlyOnChange=*/true, /*printAfterOnlyOnFailure=*/false,
      folder);
  auto getHandler = [] {
    struct sigaction action{};
    sigaction(SIGILL, nullptr, &action);
    return action.sa_handler;
  };
  auto before = getHandler();
  LogicalResult result = runPasses(passes, module);
  if (getHandler() != before)
    llvm::sys::unregisterHandlers();
  return result;
}

LogicalResult hidet::lowerWhole(ModuleOp module, const CompileOptions &options,
                                const CompileEnvironment &environment) {
  PassManager passes(module.getContext());
  addFrontStages(passes, module, options, environment);
  if (getCode(module))
    return runPasses(passes, module);
  addBackStages(passes, options, environment);
  return environment.dumpDirectory.empty()
             ? runPasses(passes, module)
             : runAndDump(passes, module, environment.dumpDirectory);
}

static std::string print(Operation *op) {
  std::string text;
  llvm::raw_string_ostream os(text);
  op->print(os, OpPrintingFlags().useLocalScope().assumeVerified());
  return text;
}

namespace {
/// A module of one candidate.
struct Shard {
  OwningOpRef<ModuleOp> module;
  std::string key;
  /// Null if its code is not to be kept.
  DiskCache *cache;
};
} // namespace

static Shard makeShard(TaskOp task, const CompileOptions &options,
                       const CompileEnvironment &environment) {
  Shard shard{ModuleOp::create(task.getLoc())};
  for (StringRef name : {kTargetAttr, kVersionAttr})
    if (Attribute value = task->getParentOp()->getAttr(name))
      (*shard.module)->setAttr(name, value);
  shard.module->push_back(task.clone());
  bool runsOnHost = environment.simulate || options.target == "cpu";
  shard.key = hashText(
      {kBuildId, runsOnHost ? getHostName() : "", print(*shard.module)});
  // The key says nothing of the code of an extension's template.
  if (!task.getAnchor() || !task.getSchedule() ||
      schedule::isBuiltIn(task.getScheduleAttr()))
    shard.cache = environment.cache;
  return shard;
}

/// Replaces the shard's module by the lowered one, if the cache has that.
static bool restore(Shard &shard) {
  std::optional<std::string> text =
      shard.cache ? shard.cache->load(kCacheKind, shard.key) : std::nullopt;
  if (!text)
    return false;
  OwningOpRef<ModuleOp> lowered =
      parseSourceString<ModuleOp>(*text, shard.module->getContext());
  if (!lowered)
    return false;
  shard.module = std::move(lowered);
  return true;
}

static LogicalResult compile(Shard &shard, const CompileOptions &options,
                             const CompileEnvironment &environment) {
  PassManager passes(shard.module->getContext());
  addBackStages(passes, options, environment);
  if (failed(runPasses(passes, *shard.module)))
    return failure();
  if (!shard.cache)
    return success();
  if (llvm::Error error =
          shard.cache->store(kCacheKind, shard.key, print(*shard.module)))
    return emitError(shard.module->getLoc(), llvm::toString(std::move(error)));
  return success();
}

FailureOr<runtime::Plan>
hidet::lowerToPlan(ModuleOp module, const CompileOptions &options,
                   const CompileEnvironment &environment) {
  if (module.lookupSymbol(kKernelsSymbol) ||
      !environment.dumpDirectory.empty()) {
    if (failed(lowerWhole(module, options, environment)))
      return failure();
    return buildPlan(module, module);
  }

  PassManager passes(module.getContext());
  addFrontStages(passes, module, options, environment);
  if (failed(runPasses(passes, module)))
    return failure();

  std::vector<Shard> shards;
  for (TaskOp task : module.getOps<TaskOp>())
    shards.push_back(makeShard(task, options, environment));
  SmallVector<Shard *> missing;
  for (Shard &shard : shards) {
    if (failed(checkCancelled(module.getContext())))
      return failure();
    if (!restore(shard))
      missing.push_back(&shard);
  }

  std::mutex progress;
  unsigned done = 0;
  if (failed(tryInParallel(
          module.getContext(), missing.size(), [&](size_t position) {
            if (failed(compile(*missing[position], options, environment)))
              return failure();
            std::scoped_lock lock(progress);
            if (environment.onProgress)
              environment.onProgress(++done, missing.size());
            return success();
          })))
    return failure();
  return buildPlan(module, llvm::map_to_vector(shards, [](Shard &shard) {
                     return *shard.module;
                   }));
}
