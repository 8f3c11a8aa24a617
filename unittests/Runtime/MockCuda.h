//===- MockCuda.h - The state of the mock driver ----------------*- C++ -*-===//

#ifndef HIDET_UNITTESTS_RUNTIME_MOCKCUDA_H
#define HIDET_UNITTESTS_RUNTIME_MOCKCUDA_H

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

struct MockLaunch {
  unsigned blocks, threads, sharedBytes, clusterSize;
  bool startsEarly;
  /// The first 64 bits of the first argument.
  uint64_t firstArgument;
};

/// Its nodes form a chain.
struct MockGraph {
  struct Node {
    /// `copy`, `if`, `while`, or the name of a kernel, with `^` before it if
    /// that starts early.
    std::string name;
    /// Gives false on a fault.
    std::function<bool()> run;
    std::shared_ptr<MockGraph> body;
  };

  bool run() const;
  /// Such as `k while(^k copy)`.
  std::string str() const;

  std::list<Node> nodes;
  /// What the next captured node comes after.
  Node *last = nullptr;
  /// The conditional handles that were made for it, and have no node yet.
  std::set<uint64_t> handles;
};

/// Tests set the first fields and read the others.
struct MockCuda {
  int major = 9, minor = 0, devices = 1;
  /// The entry point that fails, and its code.
  std::string failing;
  int failure = 0;
  /// The streams of a capture by the caller of the runtime.
  std::set<void *> capturedByCaller;
  void *destroyedByCaller = nullptr;
  /// Whether those streams are ordered with the default one.
  bool isCaptureBlocking = false;
  uint64_t captureId = 7;
  int sharedBytes = 227 << 10;
  /// Whether the GPU has work that never ends.
  bool isBusy = false;
  int version = 12040;
  /// How many calls of `failing` succeed first.
  unsigned spared = 0;

  /// Without those that only read or set the state of a thread.
  unsigned calls = 0;
  /// Contexts, streams, events, modules and the like that are not yet freed.
  int resources = 0;
  bool isCapturing = false, isCaptureRuined = false;
  bool isAssemblerOpen = false;
  /// The user objects of the caller's graph. To clear them destroys that.
  std::vector<std::shared_ptr<void>> keptByCallersGraph;
  MockGraph callersGraph;
  /// The last that was launched, as text.
  std::string lastGraph;
  unsigned graphLaunches = 0;
  /// The last that was loaded.
  std::string ptx;
  /// Without those of the kernel that sets conditions, which the mock runs.
  std::vector<MockLaunch> launches;
  /// How many of them the host last waited for.
  size_t awaitedLaunches = 0;
  /// The memory of the host that was last mapped.
  void *mapped = nullptr;
  /// That of the last launch.
  void *lastStream = nullptr;
  /// Each stream that was made to wait for another, and that other.
  using Waits = std::vector<std::pair<void *, void *>>;
  Waits waits;
  /// The arguments of the last `cuTensorMapEncodeTiled`.
  std::string tensorMap;
};

MockCuda &getMockCuda();
/// Each entry point holds it.
std::recursive_mutex &getMockMutex();

struct MockThread {
  /// The last one is current.
  std::vector<void *> contexts;
  int captureMode = 0;

  bool operator==(const MockThread &) const = default;
};

MockThread &getMockThread();

#endif // HIDET_UNITTESTS_RUNTIME_MOCKCUDA_H
