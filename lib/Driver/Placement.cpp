//===- Placement.cpp - The device and the target of a run -----------------===//

#include "Driver/Placement.h"

#include "HidetDialect/Runtime/CudaDevice.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Expected;
using llvm::StringRef;

Expected<Placement> driver::place(const RunOptions &options, StringRef target,
                                  Report &report) {
  constexpr unsigned kMaxThreads = 1024;
  if (options.threads > kMaxThreads)
    return makeError("--threads is {0}; it must be at most {1}",
                     options.threads, kMaxThreads);
  auto noteNoGpu = [&](StringRef reason) {
    report.note("running on the CPU, as no GPU can be used: {0}", reason);
  };
  Placement placement{.compile = options.compile};
  HIDET_TRY_ASSIGN(placement.device, openAnyDevice(options.device, target,
                                                   options.threads, noteNoGpu));
  const DeviceInfo &info = placement.device->getInfo();

  // A lowered file still holds its graph, so a CPU can run one that was lowered
  // for a GPU, and the other way round. A flag is binding, unless it is there
  // for the PTX or the device was left open.
  bool isBinding = !options.target.empty() && options.ptxFile.empty() &&
                   options.device != "auto";
  bool isSameKind = isGpuTarget(target) && isGpuTarget(info.target);
  placement.compile.target = isBinding || isSameKind ? target : info.target;
  placement.compile.reference = info.name == "ref";
  HIDET_TRY(placement.device->checkTarget(placement.compile.target));

  report.printLine("device: {0} ({1}), target {2}", info.name, info.model,
                   placement.compile.target);
  report.json["device"] = StringRef(info.name).split(':').first.str();
  report.json["device_model"] = Report::toJson(info.model);
  report.json["target"] = placement.compile.target;
  return placement;
}

Expected<Placement> driver::placeCompiled(const RunOptions &options,
                                          StringRef target, Report &report) {
  RunOptions binding = options;
  binding.target = target;
  binding.ptxFile.clear();
  if (options.device == "sim")
    return makeError("sim runs only code that is compiled for it");
  if (options.device == "auto")
    binding.device = isGpuTarget(target) ? "cuda" : "cpu";
  return place(binding, target, report);
}

std::string driver::chooseCodeTarget(const RunOptions &options,
                                     StringRef target, Report &report) {
  if (!options.target.empty() && !options.saveFile.empty())
    return options.target;
  if (options.device == "cpu" || options.device == "ref")
    return "cpu";
  if (options.saveFile.empty() || options.device != "auto")
    return choosePtxTarget(options, target, report);
  // A file that is saved without a word on its target should run here.
  if (!target.empty())
    return target.str();
  Expected<std::unique_ptr<Device>> gpu = createCudaDevice(0);
  if (gpu)
    return (*gpu)->getInfo().target;
  report.note("compiling for the CPU, as there is no --target and no GPU: {0}",
              toString(gpu.takeError()));
  return "cpu";
}

std::string driver::choosePtxTarget(const RunOptions &options, StringRef target,
                                    Report &report) {
  if (isGpuTarget(target) || !options.target.empty())
    return target.str();
  Expected<std::unique_ptr<Device>> gpu =
      createCudaDevice(parseCudaOrdinal(options.device).value_or(0));
  if (gpu)
    return (*gpu)->getInfo().target;
  std::string fallback = CompileOptions().target;
  report.note("compiling for {0}, as there is no --target and no GPU: {1}",
              fallback, toString(gpu.takeError()));
  return fallback;
}
