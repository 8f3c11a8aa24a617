//===- Run.cpp - Compiles, runs, checks and times a model -----------------===//

#include "HidetDialect/Driver/Driver.h"
#include "HidetDialect/Tools/Tools.h"
#include "Tools/CommandLine.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

#include <csignal>
#include <cstdio>
#include <list>

namespace cl = llvm::cl;

namespace {
/// Declares flags that write straight into the fields of the options.
class Flags {
public:
  explicit Flags(llvm::StringRef title) : category(title) {}

  template <typename T>
  Flags &add(llvm::StringRef name, T &field, llvm::StringRef help,
             llvm::StringRef value = "") {
    flags.push_back(std::make_shared<cl::opt<T, true>>(
        claim(name), cl::location(field), cl::desc(help), cl::value_desc(value),
        cl::cat(category)));
    return *this;
  }

  Flags &add(llvm::StringRef name, std::vector<std::string> &field,
             llvm::StringRef help, llvm::StringRef value) {
    flags.push_back(
        std::make_shared<cl::list<std::string, std::vector<std::string>>>(
            claim(name), cl::location(field), cl::desc(help),
            cl::value_desc(value), cl::cat(category)));
    return *this;
  }

  /// A flag for each row of the options' table.
  template <typename Options>
  Flags &addTable(Options &options) {
    for (const hidet::OptionRow<Options> &row : Options::getTable())
      std::visit(
          [&](auto field) {
            add(row.name, options.*field,
                helps.emplace_back(row.describe(options)), row.placeholder);
          },
          row.field);
    return *this;
  }

  cl::OptionCategory category;

private:
  /// A shared LLVM has the flags of all its parts, some with our names.
  static llvm::StringRef claim(llvm::StringRef name) {
    if (cl::Option *other = cl::getRegisteredOptions().lookup(name))
      other->removeArgument();
    return name;
  }

  std::list<std::string> helps;
  std::vector<std::shared_ptr<void>> flags;
};
} // namespace

static llvm::Expected<hidet::RunOptions> parseCommandLine(int argc,
                                                          char **argv) {
  hidet::RunOptions o;
  Flags compiling("Compiling"), running("Running"), generating("Generating"),
      measuring("Measuring"), inspecting("Inspecting");
  cl::opt<std::string, true> model(cl::Positional, cl::location(o.model),
                                   cl::desc("MODEL"),
                                   cl::cat(running.category));
  // Without the flag, the device decides the target.
  std::swap(o.target, o.compile.target);
  compiling
      .add("entry", o.entry,
           "The function to run (default: main, or the only public one)",
           "NAME")
      .addTable(o.compile)
      .add("schedule", o.schedule,
           "Use only candidates whose schedule contains this", "TEXT")
      .add("save", o.saveFile, "Write the compiled model with its weights",
           "FILE.hidet")
      .add("show-cache", o.showCache, "Show what the cache holds")
      .add("clear-cache", o.clearCache, "Empty the cache");
  running
      .add("device", o.device, "auto, cuda, cuda:N, cpu, ref or sim", "DEVICE")
      .add("input", o.inputs,
           "An input, by name or position; or FILE.npz, with several",
           "NAME=FILE.npy")
      .add("random-inputs", o.randomInputs,
           "Make up the inputs that are left out, though others are given")
      .add("dim", o.dims, "The value of a symbol", "NAME=N")
      .add("weights", o.weights,
           "The parameters, the .json index of their shards, or their folder",
           "FILE.safetensors")
      .add("random-weights", o.randomWeights,
           "Make up the parameters that are missing")
      .add("output-dir", o.outputDirectory, "Receives output_0.npy, ...", "DIR")
      .addTable(o.executable)
      .add("threads", o.threads, "Threads on cpu (default: one per core)", "N")
      .add("check", o.check, "Compare the outputs and each kernel with ref")
      .add("check-candidates", o.checkCandidates,
           "Compare every candidate with the trusted one");
  generating
      .add("kv-cache", o.kvCache,
           "Give a decoder with past and present a cache")
      .add("generate", o.generate, "The same, and generate up to N tokens", "N")
      .add("prompt", o.prompts, "The tokens that a sequence begins with",
           "A,B,...")
      .add("stop-tokens", o.stopTokens, "Tokens that end a sequence", "A,B,...")
      .add("temperature", o.temperature,
           "0 (default) takes the likeliest token", "T")
      .add("top-k", o.topK, "Draw among the K likeliest (default: all)", "K")
      .add("seed", o.seed, "Of the draws (default 0)", "N")
      .add("session", o.session,
           "Answer calls, in JSON, on the standard input");
  cl::opt<unsigned> number("number",
                           cl::desc("Runs per round (default: 2 ms worth)"),
                           cl::value_desc("N"), cl::cat(measuring.category));
  measuring.add("benchmark", o.benchmark, "Time the whole model")
      .add("warmup", o.timing.warmup, "Runs before the timing (default 5)", "N")
      .add("repeat", o.timing.repeat, "Rounds (default 15)", "N")
      .add("cold-weights", o.timing.coldWeights,
           "Keep the parameters out of L2")
      .add("paced", o.timing.paced,
           "Time one round per line of the standard input")
      .add("profile", o.profile, "Time each kernel")
      .add("trace", o.traceFile, "Write the profile as a Chrome trace", "FILE")
      .add("print-candidates", o.printCandidates,
           "Time and list all candidates");
  inspecting.add("print-input-graph", o.printInputGraph, "Print the graph")
      .add("dump-graph-ir", o.dumpDirectory, "Receives the IR after each pass",
           "DIR")
      .add("draw-graph", o.pictureFile, "Draw the fused graph for Graphviz",
           "FILE.dot")
      .add("debug-tensors", o.debugTensors,
           "Show statistics of each tensor, and the first NaN")
      .add("dump-tensors", o.tensorDirectory,
           "The same, and write tensor_N.npy", "DIR")
      .add("remarks", o.remarks, "Explain fusion and scheduling")
      .add("emit-ptx", o.ptxFile, "Write the PTX of all candidates", "FILE")
      .add("json", o.jsonFile, "Write all that is reported", "FILE");

  hidet::HelpFlag help;
  cl::HideUnrelatedOptions({&compiling.category, &running.category,
                            &generating.category, &measuring.category,
                            &inspecting.category});
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "hidet-run " HIDET_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv,
                              "Compiles, runs, checks and times a model\n");
  if (llvm::Error error = hidet::readSingleFlags(argc, argv).takeError())
    return error;
  if (number.getNumOccurrences())
    o.timing.number = number;
  std::swap(o.target, o.compile.target);
  return o;
}

/// Turns what LLVM would abort on, such as a lack of memory, into a failure.
static void exitWithError(void *, const char *reason, bool) {
  std::fprintf(stderr, "hidet-run: error: %s\n", reason);
  std::_Exit(2);
}

int hidet::runMain(int argc, char **argv,
                   const mlir::DialectRegistry *extensions) {
  llvm::InitLLVM init(argc, argv, /*InstallPipeSignalExitHandler=*/false);
  llvm::install_fatal_error_handler(exitWithError);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    exitWithError(nullptr, "out of memory", false);
  });
  // A closed pipe or a file that is too large then fails the write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  llvm::Expected<RunOptions> options = parseCommandLine(argc, argv);
  if (options)
    options->extensions = extensions;
  return finish("hidet-run",
                options ? runDriver(*options) : options.takeError());
}
