//===- MappedFile.cpp - Reading files that others may change --------------===//

#include "Format/MappedFile.h"

#include "HidetDialect/Format/Plan.h"
#include "Support/Errors.h"
#include "Support/Fork.h"

#include "llvm/Support/Chrono.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace hidet;
using namespace hidet::runtime;
using namespace std::chrono_literals;
using llvm::Error;
using llvm::Expected;
using llvm::MemoryBuffer;
using llvm::StringRef;

static llvm::sys::TimePoint<> toTime(const timespec &time) {
  return llvm::sys::toTimePoint(time.tv_sec, time.tv_nsec);
}

namespace {
/// An open file, and what its status was when it was opened.
class OpenFile {
public:
  static Expected<std::unique_ptr<OpenFile>> open(StringRef path);
  OpenFile(const OpenFile &) = delete;
  OpenFile &operator=(const OpenFile &) = delete;
  ~OpenFile() { close(descriptor); }

  bool hasChanged() const;
  /// Returns when a write would get a later time than the file has.
  void awaitNextTick() const;

  const std::string path;
  const int descriptor;
  struct stat first{};

private:
  OpenFile(StringRef path, int descriptor)
      : path(path), descriptor(descriptor) {}

  llvm::SmallString<0> realPath;
};

class Mapping final : public MemoryBuffer {
public:
  Mapping(std::unique_ptr<OpenFile> file, const char *start);
  ~Mapping() override;

  StringRef getBufferIdentifier() const override { return file->path; }
  BufferKind getBufferKind() const override { return MemoryBuffer_MMap; }

  const std::unique_ptr<OpenFile> file;
  std::atomic<bool> hasFaulted = false;
};

/// All mappings of the process. No thread reads one while it holds the mutex,
/// so the handler of a fault may wait for that.
struct Registry {
  static Registry &get();
  Mapping *find(const void *address);

  std::mutex mutex;
  /// By the address of the end.
  std::map<const void *, Mapping *> mappings;
  struct sigaction earlierHandler{};
  AfterFork unlock{[this] { std::construct_at(&mutex); }};
};
} // namespace

//===----------------------------------------------------------------------===//
// Noticing a change
//===----------------------------------------------------------------------===//

static Error describeErrno(StringRef path) {
  return makeError("{0}: {1}", path, llvm::errnoAsErrorCode().message());
}

static Error describeChange(StringRef path) {
  return makeError("{0}: the file has changed since it was opened; load it "
                   "again",
                   path);
}

Expected<std::unique_ptr<OpenFile>> OpenFile::open(StringRef path) {
  int descriptor = ::open(path.str().c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return describeErrno(path);
  std::unique_ptr<OpenFile> file(new OpenFile(path, descriptor));
  if (fstat(descriptor, &file->first))
    return describeErrno(path);
  // A pipe has none.
  std::ignore = llvm::sys::fs::real_path(path, file->realPath);
  return file;
}

bool OpenFile::hasChanged() const {
  if (!S_ISREG(first.st_mode))
    return false;
  struct stat now{}, named{};
  if (fstat(descriptor, &now) || now.st_size != first.st_size ||
      toTime(now.st_mtim) != toTime(first.st_mtim))
    return true;
  // `cp -p` sets the time of the content, perhaps to what it was. It cannot set
  // that of the status, which otherwise moves with names and permissions.
  auto getOthers = [](const struct stat &status) {
    return std::tie(status.st_nlink, status.st_mode, status.st_uid,
                    status.st_gid);
  };
  return toTime(now.st_ctim) != toTime(first.st_ctim) &&
         getOthers(now) == getOthers(first) &&
         stat(realPath.str().str().c_str(), &named) == 0 &&
         named.st_ino == first.st_ino;
}

void OpenFile::awaitNextTick() const {
  // Some file systems keep only whole seconds, or every other one.
  auto tick = first.st_ctim.tv_nsec ? 10ms : 2000ms;
  auto age = std::chrono::system_clock::now() - toTime(first.st_ctim);
  if (age >= 0s)
    std::this_thread::sleep_for(tick - age);
}

//===----------------------------------------------------------------------===//
// Surviving a cut
//===----------------------------------------------------------------------===//

/// Puts zeros in the place of a mapping that has faulted, so that its reader
/// goes on to its check. Any other fault goes where it went before.
static void handleBusError(int signal, siginfo_t *info, void *context) {
  Registry &registry = Registry::get();
  bool isFault = info->si_code > 0;
  if (Mapping *mapping = isFault ? registry.find(info->si_addr) : nullptr) {
    mapping->hasFaulted = true;
    if (mmap(const_cast<char *>(mapping->getBufferStart()),
             mapping->getBufferSize(), PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  const struct sigaction &earlier = registry.earlierHandler;
  if (earlier.sa_flags & SA_SIGINFO)
    return earlier.sa_sigaction(signal, info, context);
  sigaction(signal, &earlier, nullptr);
  raise(signal);
}

Registry &Registry::get() {
  // It is never destroyed, since mappings may outlive the static objects.
  static Registry *registry = [] {
    auto *made = new Registry;
    struct sigaction action{};
    action.sa_sigaction = handleBusError;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, &made->earlierHandler);
    return made;
  }();
  return *registry;
}

Mapping *Registry::find(const void *address) {
  std::scoped_lock lock(mutex);
  auto next = mappings.upper_bound(address);
  return next != mappings.end() && next->second->getBufferStart() <= address
             ? next->second
             : nullptr;
}

/// Spares a process that maps nothing the handler.
static std::atomic<bool> hasMappedAny = false;

static Mapping *findMapping(StringRef bytes) {
  return hasMappedAny && !bytes.empty() ? Registry::get().find(bytes.begin())
                                        : nullptr;
}

Mapping::Mapping(std::unique_ptr<OpenFile> opened, const char *start)
    : file(std::move(opened)) {
  init(start, start + file->first.st_size, /*RequiresNullTerminator=*/false);
  hasMappedAny = true;
  std::scoped_lock lock(Registry::get().mutex);
  Registry::get().mappings[getBufferEnd()] = this;
}

Mapping::~Mapping() {
  {
    std::scoped_lock lock(Registry::get().mutex);
    Registry::get().mappings.erase(getBufferEnd());
  }
  munmap(const_cast<char *>(getBufferStart()), getBufferSize());
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static Expected<std::unique_ptr<MemoryBuffer>> readAll(const OpenFile &file) {
  auto buffer = MemoryBuffer::getOpenFile(
      file.descriptor, file.path, /*FileSize=*/-1,
      /*RequiresNullTerminator=*/true, /*IsVolatile=*/true,
      llvm::Align(kTensorAlignment));
  if (!buffer)
    return makeError("{0}: {1}", file.path, buffer.getError().message());
  if (file.hasChanged())
    return describeChange(file.path);
  // A clone without Git LFS has a short text in the place of each large file.
  if ((*buffer)->getBuffer().starts_with("version https://git-lfs"))
    return makeError("{0}: a Git LFS pointer and not the file itself; fetch "
                     "that with `git lfs pull`",
                     file.path);
  return std::move(*buffer);
}

Expected<std::unique_ptr<MemoryBuffer>> runtime::readFile(StringRef path) {
  HIDET_TRY_ASSIGN(auto file, OpenFile::open(path));
  return readAll(*file);
}

Expected<std::shared_ptr<MemoryBuffer>> runtime::mapFile(StringRef path) {
  HIDET_TRY_ASSIGN(auto file, OpenFile::open(path));
  constexpr off_t kLeastMapped = 1 << 20;
  // A mapping keeps its descriptor, and a model may have a file for each
  // weight. Half of the descriptors are left to the rest of the process.
  if (!S_ISREG(file->first.st_mode) || file->first.st_size < kLeastMapped ||
      file->descriptor > sysconf(_SC_OPEN_MAX) / 2)
    return readAll(*file);
  file->awaitNextTick();
  void *start = mmap(nullptr, file->first.st_size, PROT_READ,
                     MAP_PRIVATE | MAP_NORESERVE, file->descriptor, 0);
  if (start == MAP_FAILED)
    return readAll(*file);
  return std::make_shared<Mapping>(std::move(file), static_cast<char *>(start));
}

bool runtime::isMapped(StringRef bytes) { return findMapping(bytes); }

Error runtime::checkUnchanged(StringRef bytes) {
  const Mapping *mapping = findMapping(bytes);
  if (mapping && mapping->file->hasChanged())
    return describeChange(mapping->file->path);
  if (mapping && mapping->hasFaulted)
    return makeError("{0}: the file can no longer be read",
                     mapping->file->path);
  return Error::success();
}

void runtime::evictPages(const MemoryBuffer &file, StringRef part) {
  if (file.getBufferKind() != MemoryBuffer::MemoryBuffer_MMap)
    return;
  size_t lead = reinterpret_cast<uintptr_t>(part.data()) %
                llvm::sys::Process::getPageSizeEstimate();
  madvise(const_cast<char *>(part.data() - lead), lead + part.size(),
          MADV_DONTNEED);
}
