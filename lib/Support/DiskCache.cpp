//===- DiskCache.cpp - Results kept between runs --------------------------===//
//
// An entry is the file `<kind>-<hash of the key>.hidet-cache`. Its first line
// has the version of the format and a checksum; the payload follows. The time
// of its last change is that of its last use.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Support/DiskCache.h"

#include "Support/Errors.h"
#include "Support/WriteFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/stat.h>

using namespace hidet;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

static constexpr llvm::StringLiteral kExtension = ".hidet-cache";
static constexpr llvm::StringLiteral kFormat = "hidet-cache 1";

std::string hidet::hashText(llvm::ArrayRef<StringRef> parts) {
  llvm::BLAKE3 hasher;
  for (StringRef part : parts) {
    hasher.update(std::to_string(part.size()) + ":");
    hasher.update(part);
  }
  return llvm::toHex(hasher.final<16>(), /*LowerCase=*/true);
}

static std::string makePath(StringRef directory, StringRef kind,
                            StringRef key) {
  return (directory + "/" + kind + "-" + hashText(key) + kExtension).str();
}

/// The checksum covers the key, so an entry under another's name is a miss.
static std::string makeHeader(StringRef kind, StringRef key, StringRef bytes) {
  return (kFormat + " " + hashText({kind, key, bytes})).str();
}

/// Visits the entries, and the temporary files of writers that were killed.
static Error
forEachEntry(StringRef directory,
             llvm::function_ref<std::error_code(StringRef path)> visit) {
  std::error_code code;
  for (fs::directory_iterator it(directory, code), end; !code && it != end;
       it.increment(code)) {
    StringRef name = llvm::sys::path::filename(it->path());
    if (!name.ends_with(kExtension) &&
        !name.contains((kExtension + kDraftInfix).str()))
      continue;
    // Another process may have removed the file meanwhile.
    if (std::error_code failure = visit(it->path());
        failure && failure != std::errc::no_such_file_or_directory)
      return llvm::createFileError(it->path(), failure);
  }
  if (code && code != std::errc::no_such_file_or_directory)
    return llvm::createFileError(directory, code);
  return Error::success();
}

std::string DiskCache::getDefaultDirectory() {
  llvm::SmallString<128> path;
  llvm::sys::path::cache_directory(path);
  llvm::sys::path::append(path, "hidet-mlir");
  return path.str().str();
}

llvm::Expected<uint64_t> DiskCache::getCapacity() {
  StringRef text = std::getenv("HIDET_CACHE_MB");
  uint32_t megabytes = 1024;
  if (!text.empty() && text.getAsInteger(10, megabytes))
    return makeError("HIDET_CACHE_MB is '{0}', but must be a whole number",
                     text);
  return uint64_t(megabytes) << 20;
}

std::optional<std::string> DiskCache::load(StringRef kind,
                                           StringRef key) const {
  std::string path = makePath(directory, kind, key);
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/true,
                                          /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  auto [header, bytes] = (*file)->getBuffer().split('\n');
  if (header != makeHeader(kind, key, bytes))
    return std::nullopt;
  // This fails in a cache that is only read, where nothing is evicted either.
  utimensat(AT_FDCWD, path.c_str(), /*times=*/nullptr, /*flags=*/0);
  return bytes.str();
}

/// A file takes whole blocks of the disk.
static uint64_t getFootprint(uint64_t bytes) {
  return llvm::alignTo(bytes, 4096);
}

/// Measuring takes a call for each entry, so it is done at the first store and
/// then after each sixteenth of the capacity. Other processes may remove and
/// add entries meanwhile, and each keeps the bound at its own next measurement.
Error DiskCache::makeRoom(uint64_t added) {
  int64_t left = allowance -= getFootprint(added);
  if (left >= 0)
    return Error::success();
  HIDET_TRY_ASSIGN(uint64_t capacity, getCapacity());
  uint64_t slack = capacity / 16, total = 0;
  allowance = slack;

  std::vector<std::tuple<llvm::sys::TimePoint<>, std::string, uint64_t>> files;
  HIDET_TRY(forEachEntry(directory, [&](StringRef path) {
    fs::file_status status;
    std::error_code code = fs::status(path, status);
    files.emplace_back(status.getLastModificationTime(), path,
                       getFootprint(status.getSize()));
    total += getFootprint(status.getSize());
    return code;
  }));
  llvm::sort(files);
  for (const auto &[time, path, bytes] : files) {
    if (total <= capacity - slack)
      break;
    // The writer of a recent draft may be about to rename it.
    if (!StringRef(path).ends_with(kExtension) &&
        std::chrono::system_clock::now() - time < std::chrono::minutes(1))
      continue;
    if (std::error_code code = fs::remove(path))
      return llvm::createFileError(path, code);
    total -= bytes;
  }
  return Error::success();
}

Error DiskCache::store(StringRef kind, StringRef key, StringRef bytes) {
  auto write = [&]() -> Error {
    if (std::error_code code = fs::create_directories(directory))
      return llvm::createFileError(directory, code);
    std::string header = makeHeader(kind, key, bytes) + '\n';
    HIDET_TRY(writeFile(makePath(directory, kind, key),
                        [&](llvm::raw_ostream &os) { os << header << bytes; }));
    return makeRoom(header.size() + bytes.size());
  };
  Error error = withPlace("cannot write to the cache", write());
  if (!error || !warnings)
    return error;
  std::string message = toString(std::move(error));
  if (!hasWarned.exchange(true))
    *warnings << "warning: " + message + "\n";
  return Error::success();
}

llvm::Expected<std::map<std::string, DiskCache::Usage>>
DiskCache::getUsage() const {
  std::map<std::string, Usage> usage;
  HIDET_TRY(forEachEntry(directory, [&](StringRef path) {
    uint64_t bytes = 0;
    std::error_code code = fs::file_size(path, bytes);
    StringRef name = llvm::sys::path::filename(path).split(kExtension).first;
    Usage &kind = usage[name.rsplit('-').first.str()];
    ++kind.entries;
    kind.bytes += bytes;
    return code;
  }));
  return usage;
}

Error DiskCache::clear() {
  return forEachEntry(directory,
                      [](StringRef path) { return fs::remove(path); });
}
