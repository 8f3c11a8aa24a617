//===- Program.h - A plan on a device ---------------------------*- C++ -*-===//

#ifndef HIDETDIALECT_RUNTIME_PROGRAM_H
#define HIDETDIALECT_RUNTIME_PROGRAM_H

#include "HidetDialect/Format/Phases.h"
#include "HidetDialect/Runtime/Device.h"

#include <map>
#include <set>

namespace hidet::runtime {

/// The candidates of `task` that fit the device and whose guards hold, by
/// rising cost; at least one.
llvm::Expected<std::vector<unsigned>> rankByCost(const Task &task,
                                                 const DeviceInfo &device,
                                                 const Bindings &bindings);

/// All that decides which candidate of `task` is fastest: the hardware, the
/// power of two that bounds each symbol, and the candidates that may run.
std::string describeSetting(const Task &task, const DeviceInfo &device,
                            const Bindings &bindings);

struct DeviceTensor {
  StaticType type;
  Address address;
};

/// A step that is not skipped, with the candidate that carries it out.
struct BoundStep {
  const Step *step;
  const Task *task;
  const Candidate *candidate;
  std::vector<DeviceTensor> inputs, outputs;
  std::vector<KernelCall> calls;
};

/// Turns candidates into calls, and loads an image only when one needs it. The
/// plan and the device must outlive it.
class Program {
public:
  Program(const Plan &plan, Device &device)
      : plan(plan), device(device), phases(splitPhases(plan)),
        images(plan.images.size()) {}

  const Plan &getPlan() const { return plan; }
  Device &getDevice() const { return device; }
  const Phases &getPhases() const { return phases; }

  /// Loads the images of `candidates` ahead of their use, on all cores. One
  /// that fails is tried again, and reported, when its kernel is asked for.
  /// `onProgress` is called by one thread at a time.
  void preload(
      llvm::ArrayRef<const Candidate *> candidates,
      llvm::function_ref<void(unsigned done, unsigned total)> onProgress = {});
  llvm::Expected<const Kernel *> getKernel(const Launch &launch);

  /// The calls that carry out `candidate`. `tensors` has the addresses of the
  /// task's inputs, of its outputs and of the candidate's scratch.
  llvm::Expected<std::vector<KernelCall>> bind(const Task &task,
                                               const Candidate &candidate,
                                               const Bindings &bindings,
                                               llvm::ArrayRef<Address> tensors);
  /// Fills in the calls of `step`.
  llvm::Error bind(BoundStep &step, const Bindings &bindings,
                   llvm::ArrayRef<Address> scratch);

  /// The time that `preload` has taken so far.
  double getLoadSeconds() const { return loadSeconds; }

private:
  struct LoadedImage {
    std::unique_ptr<Module> module;
    std::map<std::string, std::unique_ptr<Kernel>> kernels;
  };
  llvm::Error load(unsigned image);

  const Plan &plan;
  Device &device;
  Phases phases;
  std::vector<LoadedImage> images;
  double loadSeconds = 0;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_PROGRAM_H
