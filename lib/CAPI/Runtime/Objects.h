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
#include "Engine/Executable.h"
#include "Runtime/Scratch.h"

#include <mutex>

namespace hidet::capi {

struct SharedDevice {
  std::unique_ptr<runtime::Device> device;
  Turns mutex;
  /// Whether `withoutDevice` has failed to attach it again.
  bool isLeftDetached = false;
};

/// Runs `work` alone on the device: on `stream`, or else on the device's own.
Error withDevice(SharedDevice &shared, std::optional<void *> stream,
                 llvm::function_ref<Error()> work);

/// Within `withDevice`, lets others use the device while `work` runs. They must
/// wait all the same if that call was made from a hook.
Error withoutDevice(SharedDevice &shared, llvm::function_ref<Error()> work);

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

/// The names by which `plan` calls the outside, each once.
std::vector<std::string> listFunctions(const runtime::Plan &plan);

/// What an executable refers to, and so must outlive it.
struct ExecutableGrounds {
  const std::shared_ptr<SharedDevice> shared;
  const std::shared_ptr<SharedPlan> source;
  engine::Workspace workspace;
  /// The tuner reads this while others add to the source.
  const runtime::Plan planCopy = source->plan;
};

class Executable : public ExecutableGrounds, public engine::Executable {
public:
  Executable(std::shared_ptr<SharedDevice> sharedDevice,
             std::shared_ptr<SharedPlan> sharedPlan,
             const ExecutableOptions &options);

  /// As `withDevice`, but also alone on this, even `withoutDevice`.
  Error use(std::optional<void *> stream, llvm::function_ref<Error()> work);

  const std::vector<std::string> functionNames = listFunctions(plan);
  /// Those that exist, and the memory for what they hold.
  std::set<const void *> results;
  runtime::BlockPool resultBlocks{device};

private:
  Error shareChoices(const runtime::Choices &choices, const Bindings &, double);

  Turns turns;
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
