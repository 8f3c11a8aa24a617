//===- Inspect.cpp - hidet-run's instruments, on a call -------------------===//

#include "CAPI/Runtime/Call.h"
#include "Engine/Instruments/Benchmark.h"
#include "Engine/Instruments/Profile.h"
#include "Engine/Instruments/TensorWatch.h"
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

HidetError *hidetCallInspect(HidetCall *call, void *const *tensors,
                             void *stream, const char *instrument,
                             char **result) {
  return guard([&]() -> Error {
    std::string text;
    llvm::raw_string_ostream os(text);
    engine::Report report{os};
    HIDET_TRY(call->run(tensors, stream,
                        [&] { return inspect(*call, instrument, report); }));
    report.json["text"] = engine::Report::toJson(text);
    *result = printJson(std::move(report.json));
    return Error::success();
  });
}
