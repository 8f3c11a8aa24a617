//===- Inspect.cpp - hidet-run's instruments, on a call -------------------===//

#include "CAPI/Runtime/Call.h"
#include "Engine/Instruments/Benchmark.h"
#include "Engine/Instruments/Profile.h"
#include "Engine/Instruments/TensorWatch.h"
#include "HidetDialect/Support/Cancellation.h"
#include "Runtime/Transfer.h"
#include "hidet-c/Compiler.h"

using namespace hidet;
using namespace hidet::capi;

static Error inspect(HidetCall &call, StringRef instrument,
                     engine::Report &report) {
  Executable &model = *call.executable;
  if (instrument == "debug-tensors") {
    engine::TensorWatch watch(model.program, &report, "");
    return model.executor.launch(&watch);
  }
  if (!model.device.getInfo().isTimeable)
    return makeError("timing is unsupported on {0}",
                     model.device.getInfo().name);
  if (instrument == "profile")
    return engine::profile(model.program, model.executor, "", report);
  if (instrument == "benchmark")
    return engine::benchmark(model, call.bindings, {}, report);
  return makeError("unknown instrument '{0}'; the instruments are benchmark, "
                   "profile and debug-tensors",
                   instrument);
}

/// Instruments repeat steps and whole runs, each of which updates the states.
static Error keepingStates(HidetCall &call, llvm::function_ref<Error()> work) {
  const runtime::Plan &plan = call.executable->plan;
  runtime::Device &device = call.executable->device;
  std::vector<std::pair<runtime::Address, runtime::HostTensor>> saved;
  for (auto [buffer, tensor] : llvm::zip(plan.inputs, call.tensors)) {
    if (!plan.buffers[buffer].isState)
      continue;
    HIDET_TRY_ASSIGN(runtime::HostTensor value, download(device, tensor));
    saved.emplace_back(tensor.address, std::move(value));
  }
  Error error = work();
  CancelScope evenIfCancelled(nullptr);
  for (const auto &[address, value] : saved)
    error = llvm::joinErrors(std::move(error), upload(device, address, value));
  return error;
}

HidetError *hidetCallInspect(HidetCall *call, void *const *tensors,
                             void *stream, const char *instrument,
                             char **result) {
  return guard([&]() -> Error {
    std::string text;
    llvm::raw_string_ostream os(text);
    engine::Report report{os};
    HIDET_TRY(call->run(tensors, stream, [&] {
      return keepingStates(*call,
                           [&] { return inspect(*call, instrument, report); });
    }));
    report.json["text"] = engine::Report::toJson(text);
    *result = printJson(std::move(report.json));
    return Error::success();
  });
}
