//===- WriteFile.cpp - Files that appear whole or not at all --------------===//
//
// The content goes to a draft beside the file. If the draft can be made like
// the earlier file in all else, it is renamed over that, in one step. If not,
// as when the file has hard links or another owner, it is copied into it.
//
//===----------------------------------------------------------------------===//

#include "Support/WriteFile.h"

#include "Support/Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"

#include <filesystem>
#include <random>

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

using namespace hidet;
using llvm::Error;
using llvm::StringRef;
namespace fs = std::filesystem;

using Writer = llvm::function_ref<Error(llvm::raw_ostream &)>;

Destination Destination::of(StringRef path) {
  if (path == "-")
    return {"/dev/stdout", STDOUT_FILENO};
  std::error_code ignored;
  fs::path descriptors = fs::canonical("/proc/self/fd", ignored);
  fs::path current = fs::absolute(path.str(), ignored);
  // Opening reports a loop of links, and a folder that is at fault.
  constexpr unsigned kMaxLinks = 40;
  for (unsigned links = 0; links < kMaxLinks; ++links) {
    fs::path folder = fs::weakly_canonical(current.parent_path(), ignored);
    if (folder.empty())
      break;
    current = folder / current.filename();
    if (int number = 0; folder == descriptors &&
                        llvm::to_integer(current.filename().string(), number))
      return {current, number};
    fs::path target = fs::read_symlink(current, ignored);
    if (target.empty())
      break;
    current = folder / target;
  }
  return {current};
}

static Error describe(StringRef path,
                      std::error_code code = llvm::errnoAsErrorCode()) {
  bool lacksRoom = llvm::is_contained({ENOSPC, EDQUOT, EFBIG}, code.value());
  return makeError("'{0}': {1}{2}", path, code.message(),
                   lacksRoom ? "; make room for the file, or write it elsewhere"
                             : "");
}

static Error writeTo(int descriptor, StringRef path, Writer write) {
  llvm::raw_fd_ostream os(descriptor, /*shouldClose=*/false);
  Error error = write(os);
  os.flush();
  std::error_code code = os.error();
  os.clear_error();
  return error || !code ? std::move(error) : describe(path, code);
}

namespace {
/// The new content of a file. Where the file system allows, it has no name
/// until it is complete, so that a process that is killed leaves nothing.
/// Methods that fail leave the cause in `errno`.
class Draft {
public:
  explicit Draft(const fs::path &target) : target(target) {
    constexpr size_t kLongestStem = 200;
    name = target.parent_path() /
           (target.filename().string().substr(0, kLongestStem) +
            kDraftInfix.str() + std::to_string(std::random_device()()));
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() {
    if (hasName)
      unlink(name.c_str());
    if (descriptor >= 0)
      close(descriptor);
  }

  bool create(mode_t mode) {
    if (access("/proc/self/fd", X_OK) == 0)
      descriptor = open(target.parent_path().c_str(),
                        O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (descriptor < 0) {
      descriptor =
          open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
      hasName = descriptor >= 0;
    }
    return descriptor >= 0;
  }
  int getDescriptor() const { return descriptor; }

  /// Takes on the owner, the mode and the extended attributes, among which is
  /// the access list.
  bool imitate(const struct stat &earlier) const {
    if (fchown(descriptor, earlier.st_uid, earlier.st_gid) ||
        fchmod(descriptor, earlier.st_mode & ALLPERMS))
      return false;
    std::string keys(XATTR_LIST_MAX, '\0'), value(XATTR_SIZE_MAX, '\0');
    keys.resize(std::max<ssize_t>(
        listxattr(target.c_str(), keys.data(), keys.size()), 0));
    return llvm::all_of(llvm::split(keys, '\0'), [&](StringRef key) {
      ssize_t size = getxattr(target.c_str(), key.str().c_str(), value.data(),
                              value.size());
      return size < 0 || fsetxattr(descriptor, key.str().c_str(), value.data(),
                                   size, /*flags=*/0) == 0;
    });
  }

  bool replaceTarget() {
    std::string self = "/proc/self/fd/" + std::to_string(descriptor);
    hasName = hasName || linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(),
                                AT_SYMLINK_FOLLOW) == 0;
    if (!hasName || rename(name.c_str(), target.c_str()))
      return false;
    hasName = false;
    return true;
  }

  /// Claims the room first, so that a full disk leaves the target as it was.
  bool copyIntoTarget() const {
    int to = open(target.c_str(), O_WRONLY | O_CLOEXEC);
    if (to < 0)
      return false;
    llvm::scope_exit closer([&] { close(to); });
    off_t size = lseek(descriptor, 0, SEEK_END);
    if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) &&
        errno != EOPNOTSUPP)
      return false;
    for (off_t done = 0; done < size;)
      if (llvm::sys::RetryAfterSignal(-1, sendfile, to, descriptor, &done,
                                      size - done) <= 0)
        return false;
    return ftruncate(to, size) == 0;
  }

private:
  fs::path target, name;
  int descriptor = -1;
  bool hasName = false;
};
} // namespace

Error hidet::writeFileOrFail(StringRef path, Writer write) {
  Destination destination = Destination::of(path);
  if (destination.descriptor)
    return writeTo(*destination.descriptor, path, write);

  const char *target = destination.path.c_str();
  struct stat earlier{};
  // Another process may remove it between the two calls.
  bool exists = stat(target, &earlier) == 0 &&
                faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) == 0;
  if (!exists && errno != ENOENT)
    return describe(path);
  if (exists && !S_ISREG(earlier.st_mode)) {
    int descriptor = open(target, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
      return describe(path);
    llvm::scope_exit closer([&] { close(descriptor); });
    return writeTo(descriptor, path, write);
  }

  Draft draft(destination.path);
  if (!draft.create(exists ? S_IRUSR | S_IWUSR : DEFFILEMODE))
    return describe(path);
  HIDET_TRY(writeTo(draft.getDescriptor(), path, write));
  bool mayReplace =
      !exists || (earlier.st_nlink <= 1 && draft.imitate(earlier));
  // A file that is mounted on its own, as in a container, cannot be replaced.
  if ((mayReplace && draft.replaceTarget()) ||
      (exists && (!mayReplace || errno == EBUSY) && draft.copyIntoTarget()))
    return Error::success();
  return describe(path);
}

Error hidet::writeFile(StringRef path,
                       llvm::function_ref<void(llvm::raw_ostream &)> write) {
  return writeFileOrFail(path, [&](llvm::raw_ostream &os) -> Error {
    write(os);
    return Error::success();
  });
}
