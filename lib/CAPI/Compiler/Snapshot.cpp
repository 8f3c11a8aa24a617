//===- Snapshot.cpp - One copy of each weight on the host -----------------===//

#include "CAPI/Compiler/Snapshot.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <map>
#include <mutex>

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;
namespace fs = llvm::sys::fs;

using Bytes = std::shared_ptr<llvm::MemoryBuffer>;

/// The least sizes of a snapshot that is shared, and of one in a file.
constexpr size_t kSharedBytes = 1024, kFileBytes = size_t(1) << 20;

/// Null if the folder for temporary files is absent or full.
static Bytes copyToFile(StringRef bytes) {
  int descriptor = -1;
  llvm::SmallString<128> path;
  if (fs::createTemporaryFile("hidet-weight", "", descriptor, path))
    return nullptr;
  llvm::raw_fd_ostream os(descriptor, /*shouldClose=*/true,
                          /*unbuffered=*/true);
  llvm::scope_exit forgive([&] { os.clear_error(); });
  if (fs::remove(path))
    return nullptr;
  os << bytes;
  if (os.has_error())
    return nullptr;
  auto mapped = llvm::MemoryBuffer::getOpenFile(
      descriptor, "", bytes.size(), /*RequiresNullTerminator=*/false);
  return mapped ? std::move(*mapped) : nullptr;
}

static Bytes copyToMemory(StringRef bytes) {
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      bytes.size(), "", llvm::Align(kTensorAlignment));
  if (copy)
    llvm::copy(bytes, copy->getBufferStart());
  return copy;
}

Expected<HostTensor> capi::takeSnapshot(const HidetTensor &tensor) {
  HIDET_TRY_ASSIGN(StaticType type, readType(tensor.type));
  if (!tensor.data || type.getNumBytes() < kSharedBytes)
    return copyTensor(tensor);
  StringRef bytes(static_cast<const char *>(tensor.data), type.getNumBytes());
  uint64_t hash = llvm::xxh3_64bits(bytes);

  // These outlive the threads that may still run at exit.
  static auto &mutex = *new std::mutex;
  static auto &taken = *new std::map<uint64_t, Bytes::weak_type>;
  std::unique_lock lock(mutex);
  Bytes copy = taken[hash].lock();
  lock.unlock();
  if (!copy || copy->getBuffer() != bytes) {
    copy = bytes.size() >= kFileBytes ? copyToFile(bytes) : nullptr;
    copy = copy ? copy : copyToMemory(bytes);
    if (!copy)
      return makeError("out of memory: the host cannot copy {0}", type.str());
    lock.lock();
    // Sweeping only at these sizes keeps the time linear.
    if (llvm::isPowerOf2_64(taken.size()))
      std::erase_if(taken, [](auto &entry) { return entry.second.expired(); });
    taken[hash] = copy;
    lock.unlock();
  }
  HostTensor snapshot(type, copy->getBufferStart(), copy);
  snapshot.evict();
  return snapshot;
}
