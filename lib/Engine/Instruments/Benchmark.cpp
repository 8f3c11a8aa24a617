//===- Benchmark.cpp - Timing a model and its kernels ---------------------===//

#include "Engine/Instruments/Benchmark.h"

#include "Support/Errors.h"
#include "Tuner/RunLoop.h"

#include <cstdio>

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

static constexpr unsigned kMaxCopies = 4096;
/// Beyond this, a round would be a graph of gigabytes.
static constexpr uint64_t kMaxCallsPerRound = 1'000'000;

/// The number of runs that take about two milliseconds.
static unsigned countRunsOf(double microseconds) {
  return unsigned(std::ceil(2000 / std::max(microseconds, 10.0)));
}

static Expected<unsigned> countRunsPerRound(Device &device,
                                            ArrayRef<Work> calls) {
  HIDET_TRY_ASSIGN(auto recording, device.record(calls));
  HIDET_TRY_ASSIGN(double time,
                   device.time([&] { return recording->replay(); }));
  return countRunsOf(time);
}

static Expected<std::vector<double>> measureRounds(Round round,
                                                   unsigned rounds) {
  std::vector<double> times;
  while (times.size() < rounds) {
    HIDET_TRY_ASSIGN(times.emplace_back(), round());
  }
  return times;
}

/// Times a round for each line of the standard input.
static Expected<std::vector<double>> measurePaced(Round round) {
  std::vector<double> times;
  llvm::outs() << "ready\n";
  llvm::outs().flush();
  for (int c = 0; (c = std::getchar()) != EOF;) {
    if (c != '\n')
      continue;
    HIDET_TRY_ASSIGN(times.emplace_back(), round());
    llvm::outs() << llvm::formatv("{0:f4}\n", times.back());
    llvm::outs().flush();
  }
  return times;
}

static Expected<ColdCopies> copyParameters(Program &program, Executor &executor,
                                           const Bindings &bindings,
                                           bool isWanted) {
  std::vector<ColdCopies::Tensor> parameters;
  for (unsigned buffer : program.getPhases().residents) {
    HIDET_TRY_ASSIGN(
        StaticType type,
        StaticType::get(program.getPlan().buffers[buffer].type, bindings));
    if (isWanted)
      parameters.push_back({buffer, type.getNumBytes()});
  }
  return ColdCopies::create(program.getDevice(), executor.getAddresses(),
                            parameters, kMaxCopies);
}

static void reportTimes(const std::vector<double> &times, unsigned number,
                        Report &report) {
  if (times.empty())
    return;
  auto [least, most] = std::ranges::minmax(times);
  report.printLine("benchmark: median {0:f2} us, from {1:f2} to {2:f2}, in {3} "
                   "rounds of {4} runs",
                   getMedian(times), least, most, times.size(), number);
  report.json["median_us"] = getMedian(times);
  report.json["rounds_us"] = times;
  report.json["number"] = number;
}

Error engine::timeRounds(Round round, unsigned number,
                         const TimingOptions &options, Report &report) {
  if (options.warmup)
    HIDET_TRY(round().takeError());
  HIDET_TRY_ASSIGN(auto times, options.paced
                                   ? measurePaced(round)
                                   : measureRounds(round, options.repeat));
  reportTimes(times, number, report);
  return Error::success();
}

/// The host takes part in such runs, so its time counts.
static Error benchmarkLaunches(Device &device, Executor &executor,
                               const TimingOptions &options, Report &report) {
  if (options.coldWeights)
    return makeError("--cold-weights is unsupported for a model whose sizes "
                     "depend on data, or that calls the outside");
  auto measure = [&](unsigned runs) {
    return device.time([&]() -> Error {
      for (unsigned run = 0; run < runs; ++run)
        HIDET_TRY(executor.launch());
      return Error::success();
    });
  };
  HIDET_TRY(measure(options.warmup).takeError());
  HIDET_TRY_ASSIGN(double once, measure(1));
  unsigned number = options.number.value_or(countRunsOf(once));
  auto round = [&]() -> Expected<double> {
    HIDET_TRY_ASSIGN(double time, measure(number));
    return time / number;
  };
  return timeRounds(round, number, options, report);
}

Error engine::benchmark(Executable &executable, const Bindings &bindings,
                        const TimingOptions &options, Report &report) {
  Device &device = executable.device;
  Executor &executor = executable.executor;
  if (executor.needsHost())
    return benchmarkLaunches(device, executor, options, report);
  HIDET_TRY_ASSIGN(ColdCopies copies,
                   copyParameters(executable.program, executor, bindings,
                                  options.coldWeights));
  report.json["weight_copies"] = copies.variants.size();
  if (options.coldWeights)
    report.note("copies of the weights that take turns: {0}",
                copies.variants.size());
  std::vector<std::vector<Work>> variants;
  for (ArrayRef<Address> addresses : copies.variants) {
    HIDET_TRY_ASSIGN(variants.emplace_back(), executor.getWorkAt(addresses));
  }

  for (unsigned run = 0; run < options.warmup; ++run)
    HIDET_TRY(executor.launch());
  HIDET_TRY_ASSIGN(unsigned number,
                   options.number ? *options.number
                                  : countRunsPerRound(device, variants[0]));
  if (uint64_t(number) * std::max<size_t>(variants[0].size(), 1) >
      kMaxCallsPerRound)
    return makeError("--number={0} makes a round of more than {1} launches",
                     number, kMaxCallsPerRound);
  HIDET_TRY_ASSIGN(RunLoop loop, RunLoop::create(device, variants, number,
                                                 executable.options.cudaGraph));
  uint64_t turn = 0;
  return timeRounds([&] { return loop.measure(turn); }, number, options,
                    report);
}

Expected<double> engine::measureCalls(Device &device,
                                      const std::vector<Work> &calls) {
  HIDET_TRY_ASSIGN(unsigned number, countRunsPerRound(device, calls));
  HIDET_TRY_ASSIGN(RunLoop loop, RunLoop::create(device, calls, number));
  uint64_t turn = 0;
  HIDET_TRY_ASSIGN(auto times,
                   measureRounds([&] { return loop.measure(turn); }, 5));
  return getMedian(times);
}
