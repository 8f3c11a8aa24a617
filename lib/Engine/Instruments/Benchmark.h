//===- Benchmark.h - Timing a model and its kernels -------------*- C++ -*-===//

#ifndef HIDET_ENGINE_INSTRUMENTS_BENCHMARK_H
#define HIDET_ENGINE_INSTRUMENTS_BENCHMARK_H

#include "Engine/Executable.h"
#include "Engine/Report.h"
#include "HidetDialect/Engine/Timing.h"

namespace hidet::engine {

/// Times `number` runs, and gives the microseconds of one.
using Round = llvm::function_ref<llvm::Expected<double>()>;

/// Repeats `round` as `options` asks, and reports the times.
llvm::Error timeRounds(Round round, unsigned number,
                       const TimingOptions &options, Report &report);

/// Times the run that `executable` is ready for.
llvm::Error benchmark(Executable &executable, const Bindings &bindings,
                      const TimingOptions &options, Report &report);

/// The median microseconds that `calls` take, repeated back to back.
llvm::Expected<double> measureCalls(runtime::Device &device,
                                    const std::vector<runtime::Work> &calls);

} // namespace hidet::engine

#endif // HIDET_ENGINE_INSTRUMENTS_BENCHMARK_H
