//===- Generation.cpp - What --generate does ------------------------------===//

#include "Driver/Generation.h"

#include "Engine/Instruments/Benchmark.h"
#include "Engine/Sequences.h"
#include "Support/Errors.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static Expected<Tokens> parseTokens(StringRef flag, StringRef text) {
  Tokens tokens;
  for (StringRef digits : llvm::split(text, ','))
    if (digits.trim().getAsInteger(10, tokens.emplace_back()))
      return makeError("{0} {1}: expected tokens such as 464,2068,7586", flag,
                       text);
  return tokens;
}

static Expected<std::vector<Tokens>> parsePrompts(const RunOptions &options) {
  std::vector<Tokens> prompts;
  for (StringRef text : options.prompts) {
    HIDET_TRY_ASSIGN(prompts.emplace_back(), parseTokens("--prompt", text));
  }
  return prompts;
}

static Expected<GenerateOptions> parseRequest(const RunOptions &options) {
  GenerateOptions request{options.generate,
                          {options.temperature, options.topK, options.seed}};
  HIDET_TRY(request.sampling.validate());
  if (!options.stopTokens.empty()) {
    HIDET_TRY_ASSIGN(request.stopTokens,
                     parseTokens("--stop-tokens", options.stopTokens));
  }
  return request;
}

Error driver::validateGeneration(const RunOptions &options) {
  HIDET_TRY(parsePrompts(options).takeError());
  HIDET_TRY(parseRequest(options).takeError());
  if (options.prompts.empty() != !options.generate)
    return makeError(
        "--generate N, with N from 1 on, and --prompt need each other");
  if (!options.generate && !options.session)
    return Error::success();
  for (auto [isGiven, flag] :
       {std::pair(!options.inputs.empty(), "--input"),
        {options.randomInputs, "--random-inputs"},
        {!options.dims.empty(), "--dim"},
        {options.check, "--check"},
        {options.timing.coldWeights, "--cold-weights"},
        {options.debugTensors || !options.tensorDirectory.empty(),
         "watching tensors"},
        {options.session && options.generate, "--generate"},
        {options.session && !options.outputDirectory.empty(), "--output-dir"},
        {options.session && (options.benchmark || options.timing.paced ||
                             options.profile || !options.traceFile.empty()),
         "timing"}})
    if (isGiven)
      return makeError("{0} is unsupported with {1}", flag,
                       options.session ? "--session" : "--generate");
  return Error::success();
}

Error driver::generate(Executable &model, const RunOptions &options,
                       Report &report, llvm::function_ref<Error()> whileReady) {
  HIDET_TRY_ASSIGN(auto prompts, parsePrompts(options));
  HIDET_TRY_ASSIGN(GenerateOptions request, parseRequest(options));
  unsigned perRound = options.timing.number.value_or(options.generate);
  int64_t longest =
      std::ssize(std::ranges::max(prompts, {}, std::ranges::ssize));
  HIDET_TRY_ASSIGN(auto sequences,
                   Sequences::createForDecoder(
                       model, std::ssize(prompts),
                       longest - 1 + std::max(options.generate, perRound)));
  SequenceSet &store = sequences->getStore();
  Decoder &decoder = *sequences->getDecoder();
  auto ids = llvm::to_vector(llvm::seq(std::ssize(prompts)));
  for (SequenceId id : ids)
    HIDET_TRY(store.addSequence(id));
  HIDET_TRY_ASSIGN(Generated result, decoder.generate(ids, prompts, request));
  for (auto [id, tokens] : llvm::enumerate(result.tokens)) {
    report.printLine("tokens {0}: {1:$[,]}", id,
                     llvm::make_range(tokens.begin(), tokens.end()));
    report.append("tokens", tokens);
  }
  report.json["decode_steps"] = result.steps;
  report.json["decode_kernels"] = result.kernelsPerStep;
  HIDET_TRY(whileReady());
  if (!options.benchmark && !options.timing.paced)
    return Error::success();

  // Each round starts again from the last token of each prompt.
  std::vector<Tokens> ends;
  for (const Tokens &prompt : prompts)
    ends.push_back({prompt.back()});
  request.count = perRound;
  auto timeRound = [&]() -> Expected<double> {
    for (auto [id, prompt] : llvm::zip_equal(ids, prompts))
      HIDET_TRY(store.popn(id, cantFail(store.getLength(id)) + 1 -
                                   std::ssize(prompt)));
    HIDET_TRY_ASSIGN(Generated again, decoder.generate(ids, ends, request));
    return again.microsecondsPerStep;
  };
  return timeRounds(timeRound, perRound, options.timing, report);
}
