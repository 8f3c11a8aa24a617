//===- GraphOwners.cpp - What a caller's graph keeps alive ----------------===//

#include "Runtime/Cuda/GraphOwners.h"

#include "Support/Errors.h"
#include "Support/Fork.h"

#include <cstdlib>
#include <mutex>
#include <thread>

using namespace hidet;
using namespace hidet::runtime::cuda;
using llvm::Error;

namespace {
/// The driver destroys user objects on a thread that must not call it, so each
/// is freed by a thread of its own. None may do so while the driver shuts down.
class Undertaker {
public:
  /// The first use comes after the driver has started, so at exit our handler
  /// comes before the driver's.
  static Undertaker &get() {
    static Undertaker &instance = *new Undertaker;
    return instance;
  }

  void dispose(std::function<void()> free) {
    std::thread([this, free = std::move(free)] {
      std::scoped_lock lock(mutex);
      ForkBarrier barrier;
      if (!isExiting)
        free();
    }).detach();
  }

private:
  Undertaker() {
    std::atexit([] {
      std::scoped_lock lock(get().mutex);
      get().isExiting = true;
    });
  }

  std::mutex mutex;
  bool isExiting = false;
  AfterFork unlock{[this] { std::construct_at(&mutex); }};
};
} // namespace

Error GraphOwners::add(const Driver &driver, Stream stream,
                       std::shared_ptr<void> owner) {
  int status = 0;
  unsigned long long id = 0;
  Graph graph = nullptr;
  HIDET_TRY(driver.cuStreamGetCaptureInfo(stream, &status, &id, &graph, nullptr,
                                          nullptr));
  if (status != kCaptureActive)
    return makeError("an earlier error has ruined the capture of this stream");
  if (!owners || id != capture) {
    Undertaker::get();
    auto made = std::make_unique<Owners>();
    void (*destroy)(void *) = [](void *held) {
      Undertaker::get().dispose([held] { delete static_cast<Owners *>(held); });
    };
    UserObject object = nullptr;
    HIDET_TRY(driver.cuUserObjectCreate(&object, made.get(), destroy, 1U,
                                        kUserObjectWithoutSync));
    Owners *held = made.release();
    Error retained = driver.cuGraphRetainUserObject(graph, object, 1U, 0U);
    HIDET_TRY(llvm::joinErrors(std::move(retained),
                               driver.cuUserObjectRelease(object, 1U)));
    capture = id;
    owners = held;
  }
  owners->insert(std::move(owner));
  return Error::success();
}
