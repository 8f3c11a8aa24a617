//===- Driver.cpp - What hidet-run does, in order -------------------------===//

#include "HidetDialect/Driver/Driver.h"

#include "Compiler/ModelFormat.h"
#include "Driver/Bytecode.h"
#include "Driver/Execution.h"
#include "Driver/Generation.h"
#include "Driver/Outputs.h"
#include "Driver/Session.h"
#include "Engine/Compiler/Compilation.h"
#include "Engine/Instruments/Labels.h"
#include "HidetDialect/Compiler/Helpers.h"
#include "HidetDialect/Runtime/KeyValueCache.h"
#include "HidetDialect/Runtime/SavedModel.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "HidetDialect/Tuner/Tuner.h"
#include "Import/Replacements.h"
#include "Support/Errors.h"
#include "Support/WriteFile.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
namespace json = llvm::json;

//===----------------------------------------------------------------------===//
// What the flags ask for
//===----------------------------------------------------------------------===//

static bool asksForTimes(const RunOptions &options) {
  return options.benchmark || options.timing.paced || options.profile ||
         !options.traceFile.empty();
}

static bool asksForPlan(const RunOptions &options) {
  return !options.saveFile.empty() || !options.pictureFile.empty();
}

/// A run is the default, unless only the compiler's own output is wanted.
static bool asksForRun(const RunOptions &options) {
  bool asksForCode = asksForPlan(options) || !options.ptxFile.empty() ||
                     !options.dumpDirectory.empty() || options.printInputGraph;
  return !asksForCode || asksForTimes(options) || options.check ||
         options.generate || options.session || options.checkCandidates ||
         options.printCandidates || options.debugTensors ||
         !options.tensorDirectory.empty() || !options.inputs.empty() ||
         !options.outputDirectory.empty();
}

static Error validateForSaved(const RunOptions &options) {
  for (auto [isGiven, flag] :
       {std::pair(options.check, "--check"),
        {!options.entry.empty(), "--entry"},
        {options.printInputGraph, "--print-input-graph"},
        {!options.dumpDirectory.empty(), "--dump-graph-ir"},
        {!options.ptxFile.empty(), "--emit-ptx"},
        {options.remarks, "--remarks"},
        {options.device == "ref", "--device=ref"},
        {options.device == "sim", "--device=sim"},
        {options.compile != CompileOptions(), "a flag of the compiler"}})
    if (isGiven)
      return makeError("{0} is unsupported for a .hidet file, which holds no "
                       "graph; use it on the model that was saved",
                       flag);
  return Error::success();
}

static Error validate(const RunOptions &options, ModelFormat format) {
  CompileOptions compile = options.compile;
  if (!options.target.empty())
    compile.target = options.target;
  HIDET_TRY(compile.validate());
  if (options.model.empty() && !options.session && !options.showCache &&
      !options.clearCache)
    return makeError("no model is given; see --help");
  HIDET_TRY(validateGeneration(options));
  if (options.timing.number == 0U || options.timing.repeat == 0)
    return makeError("--number and --repeat must be at least 1");
  if (options.device == "sim" && asksForTimes(options))
    return makeError("timing is unsupported on sim");
  if (options.target == "cpu" && !options.ptxFile.empty())
    return makeError("--emit-ptx needs a GPU target, not cpu");
  if (!options.saveFile.empty() &&
      !StringRef(options.saveFile).ends_with_insensitive(".hidet"))
    return makeError("--save {0}: the name must end in .hidet",
                     options.saveFile);
  return format == ModelFormat::Saved ? validateForSaved(options)
                                      : Error::success();
}

//===----------------------------------------------------------------------===//
// The steps
//===----------------------------------------------------------------------===//

namespace {
class Invocation : Context {
public:
  Invocation(const RunOptions &options, ModelFormat format)
      : Context(options, getTextStream(options)), format(format) {}

  Error run();

private:
  /// Where a program reads the standard output, nothing else goes there.
  static llvm::raw_ostream &getTextStream(const RunOptions &options) {
    bool isTaken =
        llvm::any_of(std::array{options.jsonFile, options.ptxFile,
                                options.pictureFile, options.traceFile},
                     [](StringRef path) {
                       return Destination::of(path).descriptor == STDOUT_FILENO;
                     });
    return options.timing.paced || options.session || isTaken ? llvm::errs()
                                                              : llvm::outs();
  }

  Error manageCache();
  Error openData();
  Error claimFiles(llvm::ArrayRef<std::string> modelPaths);
  Expected<Model> readModel();
  Error handleModel();
  Error handleSaved();
  Error emitPtx(StringRef target);
  Expected<Plan> compile(const CompileOptions &compileOptions, bool simulate);
  Expected<Plan> compileOnly(StringRef target);
  Error tuneForSaving(Plan &plan);
  Error write(Plan &plan, Device *device = nullptr);

  const ModelFormat format;
  double compileSeconds = 0;
};
} // namespace

Error Invocation::manageCache() {
  if (options.clearCache)
    HIDET_TRY(cache.clear());
  if (!options.showCache)
    return Error::success();
  HIDET_TRY_ASSIGN(auto usage, cache.getUsage());
  report.printLine("cache: {0}{1}", cache.getDirectory(),
                   usage.empty() ? " (empty)" : "");
  HIDET_TRY_ASSIGN(uint64_t capacity, DiskCache::getCapacity());
  report.printLine("  at most {0} bytes", capacity);
  report.json["cache_capacity"] = capacity;
  report.json["cache"] = json::Array();
  for (const auto &[kind, amount] : usage) {
    report.printLine("  {0}: {1} entries, {2} bytes", kind, amount.entries,
                     amount.bytes);
    report.append("cache", json::Object{{"kind", Report::toJson(kind)},
                                        {"entries", amount.entries},
                                        {"bytes", amount.bytes}});
  }
  return Error::success();
}

Error Invocation::openData() {
  HIDET_TRY_ASSIGN(inputs, InputFiles::read(options.inputs));
  files.addInputs("--input", inputs.getPaths());
  if (options.weights.empty())
    return Error::success();
  HIDET_TRY(weights.open(options.weights));
  files.addInputs("--weights", weights.getFile()->getPaths());
  return Error::success();
}

/// Comes before the first write.
Error Invocation::claimFiles(llvm::ArrayRef<std::string> modelPaths) {
  files.addInputs("the model", modelPaths);
  HIDET_TRY(claimOutputs(options, format == ModelFormat::Saved, files));
  return removeIrDumps(options.dumpDirectory);
}

Error Invocation::emitPtx(StringRef target) {
  CompileOptions compileOptions = options.compile;
  compileOptions.target = target;
  Stopwatch stopwatch;
  HIDET_TRY_ASSIGN(std::string ptx, model->emitPtx(compileOptions));
  compileSeconds += stopwatch.getSeconds();
  return writeFile(options.ptxFile, [&](llvm::raw_ostream &os) { os << ptx; });
}

Expected<Plan> Invocation::compile(const CompileOptions &compileOptions,
                                   bool simulate) {
  Stopwatch stopwatch;
  HIDET_TRY_ASSIGN(
      Compilation compilation,
      compileModel(*model, compileOptions, *this,
                   {.dumpDirectory = options.dumpDirectory,
                    .remarks = options.remarks ? &llvm::errs() : nullptr,
                    .simulate = simulate}));
  auto &[plan, compiled] = compilation;
  compileSeconds += stopwatch.getSeconds();

  size_t candidates = 0;
  for (const Task &task : plan.tasks)
    candidates += task.candidates.size();
  report.printLine("compiled: {0} of {1} candidates, in {2:f2} s", compiled,
                   candidates, stopwatch.getSeconds());
  report.json["space"] = plan.space;
  report.json["candidates_total"] = candidates;
  report.json["candidates_compiled"] = compiled;
  return std::move(plan);
}

Expected<Plan> Invocation::compileOnly(StringRef target) {
  CompileOptions compileOptions = options.compile;
  compileOptions.target = target;
  compileOptions.reference = options.device == "ref" && target == "cpu";
  HIDET_TRY_ASSIGN(Plan plan, compile(compileOptions, /*simulate=*/false));
  if (asksForRun(options))
    return plan;
  // Without sizes no candidate is chosen, so this is the least it can be.
  size_t kernels = 0;
  auto countLaunches = [](const Candidate &each) {
    return each.launches.size();
  };
  Phases phases = splitPhases(plan);
  for (const Step *step : phases.everyRun)
    kernels += countLaunches(*std::ranges::min_element(
        plan.tasks[step->task].candidates, {}, countLaunches));
  report.json["device"] = "none";
  report.json["target"] = plan.target;
  report.json["kernels"] = kernels;
  return plan;
}

/// A search is made by a run, which needs sizes and a device.
Error Invocation::tuneForSaving(Plan &plan) {
  SymbolSet symbols = collectSymbols(plan);
  Expected<Placement> placement =
      symbols.empty() || !options.dims.empty()
          ? placeCompiled(options, plan.target, report)
          : makeError("no --dim gives {0}", llvm::join(symbols, ", "));
  if (placement)
    return execute(plan, *placement, *this);
  report.note("nothing is tuned before saving: {0}",
              toString(placement.takeError()));
  return Error::success();
}

/// Serves `--draw-graph` and `--save`. `device` has run the plan.
Error Invocation::write(Plan &plan, Device *device) {
  if (!options.pictureFile.empty())
    HIDET_TRY(writeFile(options.pictureFile,
                        [&](llvm::raw_ostream &os) { drawPlan(plan, os); }));
  if (options.saveFile.empty())
    return Error::success();
  if (!report.failures.empty()) {
    report.note("{0} is not written, as a check has failed", options.saveFile);
    return Error::success();
  }
  size_t choices = 0;
  for (Task &task : plan.tasks) {
    task.choices.merge(loadChoices(cache, task));
    choices += task.choices.size();
  }
  if (!llvm::errorToBool(checkDecoder(plan)))
    HIDET_TRY(addSampler(plan, {.cache = &cache}));
  HIDET_TRY(checkWeights(plan));
  auto compileForHost = [&] {
    std::optional<Plan> steps;
    if (model)
      steps = compileSameStepsForHost(*model, plan, options.compile, *this);
    if (!steps)
      report.note(
          "the weights are saved as they were given; to save them as runs read "
          "them, save after a run on a GPU, or from the graph");
    return steps;
  };
  HIDET_TRY(savePreparedModel(options.saveFile, plan, weights, device,
                              compileForHost));
  weights.summarize(report);
  report.printLine("saved: {0}, for {1}, with {2} tuning choices",
                   options.saveFile, plan.target, choices);
  report.json["saved_choices"] = choices;
  return Error::success();
}

Error Invocation::handleSaved() {
  HIDET_TRY(claimFiles(options.model));
  HIDET_TRY_ASSIGN(SavedModel saved, loadModel(options.model));
  weights.builtIn = std::move(saved.parameters);
  report.json["import_seconds"] = sinceStart.getSeconds();
  Plan &plan = saved.plan;
  if (const SafetensorsFile *file = weights.getFile()) {
    forgetPreparedWeights(plan, file->getNames());
    std::set<std::string> names;
    for (const Buffer &buffer : plan.buffers)
      if (buffer.kind == Buffer::Kind::Parameter)
        names.insert(buffer.name);
    // Any other name may be that of a value which is now part of the code.
    HIDET_TRY(checkNames(*file, names, /*mayHoldMore=*/false));
  }
  if (!options.target.empty() && options.target != plan.target)
    return makeError("{0} holds code for {1}, not for {2}", options.model,
                     plan.target, options.target);
  report.json["space"] = plan.space;
  if (asksForRun(options)) {
    HIDET_TRY_ASSIGN(Placement placement,
                     withPlace(options.model + " holds code for " + plan.target,
                               placeCompiled(options, plan.target, report)));
    HIDET_TRY(execute(plan, placement, *this));
    return write(plan, placement.device.get());
  }
  report.json["device"] = "none";
  report.json["target"] = plan.target;
  return write(plan);
}

Expected<Model> Invocation::readModel() {
  std::optional<Expected<Model>> loaded;
  auto read = [&] {
    loaded.emplace(Model::load(options.model, inputs.getSource(),
                               options.extensions, weights.getFile(), format));
  };
  if (uint64_t bytes = 0; format == ModelFormat::Bytecode &&
                          !llvm::sys::fs::file_size(options.model, bytes))
    readBytecodeOrExit("hidet-run", options.model, bytes, read);
  else
    read();
  return std::move(*loaded);
}

Error Invocation::handleModel() {
  HIDET_TRY_ASSIGN(model, readModel());
  HIDET_TRY(claimFiles(model->getPaths()));
  if (!options.entry.empty())
    HIDET_TRY(model->selectEntry(options.entry));
  if (options.kvCache || options.generate)
    HIDET_TRY(model->useCache());
  weights.builtIn = model->getWeights();
  report.json["import_seconds"] = sinceStart.getSeconds();
  if (options.printInputGraph)
    model->printGraph(report.text);
  std::string target = options.target.empty()
                           ? model->getLoweredTarget().value_or("")
                           : options.target;

  std::string codeTarget;
  if (!options.ptxFile.empty()) {
    codeTarget = choosePtxTarget(options, target, report);
    HIDET_TRY(emitPtx(codeTarget));
  }
  if (asksForRun(options)) {
    HIDET_TRY_ASSIGN(Placement placement, place(options, target, report));
    HIDET_TRY_ASSIGN(Plan plan,
                     compile(placement.compile, placement.isSimulator()));
    HIDET_TRY(execute(plan, placement, *this));
    // What has run is not always what the flags ask to save.
    codeTarget = options.target.empty() ? plan.target : options.target;
    if (options.saveFile.empty() ||
        (plan.target == codeTarget && !placement.isSimulator()))
      return write(plan, placement.device.get());
  } else if (!asksForPlan(options) && options.jsonFile.empty() &&
             options.dumpDirectory.empty() && !options.remarks) {
    return Error::success();
  }

  if (codeTarget.empty())
    codeTarget = chooseCodeTarget(options, target, report);
  HIDET_TRY_ASSIGN(Plan plan, compileOnly(codeTarget));
  if (!options.saveFile.empty() && plan.space > 0 && !asksForRun(options))
    HIDET_TRY(tuneForSaving(plan));
  return write(plan);
}

Error Invocation::run() {
  HIDET_TRY(manageCache());
  HIDET_TRY(openData());
  if (options.model.empty())
    HIDET_TRY(claimFiles({}));
  if (!options.model.empty()) {
    HIDET_TRY(format == ModelFormat::Saved ? handleSaved() : handleModel());
    report.json["compile_seconds"] = compileSeconds;
  } else if (options.session) {
    HIDET_TRY_ASSIGN(Placement placement,
                     place(options, options.target, report));
    serveSession({placement, *this});
  }
  if (!options.jsonFile.empty()) {
    report.json["format_version"] = 1;
    HIDET_TRY(writeFile(options.jsonFile, [&](llvm::raw_ostream &os) {
      os << llvm::formatv("{0:2}\n", json::Value(std::move(report.json)));
    }));
  }
  if (!report.failures.empty())
    return llvm::createStringError(llvm::join(report.failures, "\n"));
  return Error::success();
}

Error hidet::runDriver(const RunOptions &options) {
  ModelFormat format = identifyModel(options.model);
  HIDET_TRY(validate(options, format));
  return Invocation(options, format).run();
}
