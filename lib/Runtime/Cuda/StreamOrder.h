//===- StreamOrder.h - Keeps work in order across streams -------*- C++ -*-===//
//
// Runs share their scratch memory, so they must not overlap, whichever streams
// they are given. Between two visits a caller may destroy its stream or begin
// to capture it, and one handle is another stream in each thread. So the end of
// the work is marked with an event on leaving, unless the stream is one to
// which none of that can happen.
//
// No event may cross the border of a capture. Each kind of work thus has a mark
// of its own, and whoever replays a captured graph orders it.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_CUDA_STREAMORDER_H
#define HIDET_RUNTIME_CUDA_STREAMORDER_H

#include "Runtime/Cuda/Driver.h"

#include <optional>

namespace hidet::runtime::cuda {

class StreamOrder {
public:
  explicit StreamOrder(const Driver &driver) : driver(driver) {}
  StreamOrder(const StreamOrder &) = delete;

  /// Starts on a stream of its own.
  llvm::Error initialize();
  /// Frees its stream and events.
  void destroy();

  Stream getOwn() const { return own; }
  Stream getCurrent() const { return current; }
  std::optional<uint64_t> getCapture() const {
    return capturing && capture ? std::optional<uint64_t>(capture->first)
                                : std::nullopt;
  }

  /// Work goes to `next` from now on, after all earlier work.
  llvm::Error enter(Stream next);
  /// Marks the end of the work, before the stream goes back to its owner.
  llvm::Error leave();
  /// Waits for the work before `end`, by default for all so far, or until it is
  /// cancelled.
  llvm::Error wait(Event end = nullptr) const;

private:
  bool isLasting(Stream stream) const { return !stream || stream == own; }
  llvm::Error followEagerWork();

  const Driver &driver;
  Stream own = nullptr, current = nullptr;
  bool capturing = false;

  /// The lasting stream that has the last work, if one has. Otherwise
  /// `eagerEnd` marks that work.
  std::optional<Stream> unmarked;
  Event eagerEnd = nullptr;
  /// The capture whose last work `capturedEnd` marks, and that work's stream.
  std::optional<std::pair<unsigned long long, Stream>> capture;
  Event capturedEnd = nullptr;
};

} // namespace hidet::runtime::cuda

#endif // HIDET_RUNTIME_CUDA_STREAMORDER_H
