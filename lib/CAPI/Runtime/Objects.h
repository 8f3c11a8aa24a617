//===- Objects.h - What the runtime's handles stand for ---------*- C++ -*-===//
//
// A handle shares ownership of what it needs, so that handles can be destroyed
// in any order, as a garbage collector does.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_CAPI_RUNTIME_OBJECTS_H
#define HIDET_CAPI_RUNTIME_OBJECTS_H

#include "CAPI/Runtime/Boundary.h"
#include "CAPI/Runtime/Turns.h"
#include "HidetDialect/Support/DiskCache.h"
#include "HidetDialect/Tuner/Tuner.h"
#include "Tuner/ProgressBar.h"

#include <mutex>

namespace hidet::capi {

struct SharedDevice {
  std::unique_ptr<runtime::Device> device;
  Turns mutex;
};

/// Runs `work` alone on the device: on `stream`, or else on the device's own.
Error withDevice(SharedDevice &shared, std::optional<void *> stream,
                 llvm::function_ref<Error()> work);

/// Owns an object that holds resources of a device, and destroys it in turn.
/// The device may have no other owner by then.
template <typename T>
std::shared_ptr<T> ownOn(const std::shared_ptr<SharedDevice> &shared,
                         T *object) {
  return {object, [shared](T *each) {
            ForkBarrier barrier;
            shared->mutex.runBetween([each] { delete each; });
          }};
}

/// Executables add tuning choices and samplers, under the mutex.
struct SharedPlan {
  runtime::Plan plan;
  Turns mutex;
  /// That of the latest executable, which can prepare weights for saving.
  std::weak_ptr<SharedDevice> lastDevice;
};

/// An empty name stands for the default directory.
DiskCache openCache(const std::string &directory);

class Executable {
public:
  struct Options {
    bool cudaGraph = true, checkIndices = true;
    std::string cacheDirectory;
  };

  Executable(std::shared_ptr<SharedDevice> shared,
             std::shared_ptr<SharedPlan> source, Options options);

  const std::shared_ptr<SharedDevice> shared;
  const std::shared_ptr<SharedPlan> source;
  const Options options;
  runtime::Device &device = *shared->device;
  /// A copy, since the tuner reads it while others add to the source.
  runtime::Plan plan = source->plan;
  DiskCache cache = openCache(options.cacheDirectory);
  runtime::Program program{plan, device};
  runtime::Executor executor;
  /// How often the executor has met new shapes or addresses.
  uint64_t numPreparations = 0;

private:
  Expected<runtime::Choices> choose(ArrayRef<unsigned> tasks,
                                    const Bindings &bindings);

  ProgressBar progress{llvm::errs()};
  runtime::Tuner tuner;
};

} // namespace hidet::capi

struct HidetDevice {
  static HidetDevice *create(std::unique_ptr<hidet::runtime::Device> device);

  std::shared_ptr<hidet::capi::SharedDevice> shared;
};

struct HidetProgram {
  using Weights =
      std::map<std::string, hidet::runtime::HostTensor, std::less<>>;
  static HidetProgram *create(hidet::runtime::Plan plan, Weights weights);

  /// Serves as a `ParameterSource`.
  llvm::Expected<hidet::runtime::HostTensor>
  operator()(const hidet::runtime::Buffer &parameter) const;

  std::shared_ptr<hidet::capi::SharedPlan> source;
  Weights weights;
  /// The candidates that the cache lacked.
  unsigned numCompiled = 0;
  /// The files that it was compiled from, which saving must not overwrite.
  std::vector<std::string> paths;
  /// If set, it may give the steps of the plan with code for the host.
  std::function<std::optional<hidet::runtime::Plan>(
      const hidet::runtime::Plan &)>
      compileForHost;
};

struct HidetExecutable {
  std::shared_ptr<hidet::capi::Executable> executable;
};

#endif // HIDET_CAPI_RUNTIME_OBJECTS_H
