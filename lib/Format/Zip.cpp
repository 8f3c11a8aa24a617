//===- Zip.cpp - The members of a ZIP archive -----------------------------===//
//
// An archive ends with a record that locates its directory, whose entries
// locate the members. A number too large for its field is all ones there, and
// stands in a "ZIP64" record instead.
//
//===----------------------------------------------------------------------===//

#include "Format/Zip.h"

#include "Support/Errors.h"

#include "llvm/Support/Endian.h"

#define ZLIB_CONST
#include <zlib.h>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Expected;
using llvm::StringRef;

/// The little-endian number at `offset`, or 0 if the record ends before it.
template <typename T>
static uint64_t get(StringRef record, size_t offset) {
  record = record.substr(offset);
  return record.size() < sizeof(T)
             ? 0
             : llvm::support::endian::read<T>(record.data(),
                                              llvm::endianness::little);
}

static llvm::Error describeDamage() {
  return makeError("the archive is damaged or cut off");
}

static Expected<StringRef> findDirectory(StringRef archive) {
  constexpr size_t kEndBytes = 22, kLocatorBytes = 20;
  size_t position = archive.rfind("PK\5\6");
  if (position == StringRef::npos || archive.size() - position < kEndBytes)
    return describeDamage();
  StringRef end = archive.substr(position);
  uint64_t size = get<uint32_t>(end, 12), start = get<uint32_t>(end, 16);
  if (StringRef locator = archive.take_front(position).take_back(kLocatorBytes);
      locator.starts_with("PK\6\7")) {
    end = archive.substr(get<uint64_t>(locator, 8));
    if (!end.starts_with("PK\6\6"))
      return describeDamage();
    size = get<uint64_t>(end, 40);
    start = get<uint64_t>(end, 48);
  }
  StringRef directory = archive.substr(start, size);
  if (directory.size() != size)
    return describeDamage();
  return directory;
}

/// The ZIP64 numbers among the extra fields of an entry.
static StringRef findWideNumbers(StringRef extras) {
  while (!extras.empty() && get<uint16_t>(extras, 0) != 1)
    extras = extras.substr(4 + get<uint16_t>(extras, 2));
  return extras.substr(4, get<uint16_t>(extras, 2));
}

Expected<std::vector<ZipMember>> runtime::listZip(StringRef archive) {
  constexpr size_t kEntryBytes = 46, kHeaderBytes = 30;
  std::vector<ZipMember> members;
  HIDET_TRY_ASSIGN(StringRef entry, findDirectory(archive));
  while (!entry.empty()) {
    size_t nameEnd = kEntryBytes + get<uint16_t>(entry, 28);
    size_t extrasEnd = nameEnd + get<uint16_t>(entry, 30);
    StringRef wide = findWideNumbers(entry.slice(nameEnd, extrasEnd));
    auto getNumber = [&](size_t offset) {
      uint64_t number = get<uint32_t>(entry, offset);
      return number != UINT32_MAX
                 ? number
                 : get<uint64_t>(std::exchange(wide, wide.substr(8)), 0);
    };
    // In the order of the wide numbers.
    uint64_t size = getNumber(24), storedSize = getNumber(20);
    StringRef header = archive.substr(getNumber(42));
    StringRef stored = header.substr(kHeaderBytes + get<uint16_t>(header, 26) +
                                         get<uint16_t>(header, 28),
                                     storedSize);
    StringRef name = entry.slice(kEntryBytes, nameEnd);
    if (!entry.starts_with("PK\1\2") || !header.starts_with("PK\3\4") ||
        header.substr(kHeaderBytes, get<uint16_t>(header, 26)) != name ||
        stored.size() != storedSize)
      return describeDamage();
    members.push_back({name, stored, size, uint32_t(get<uint32_t>(entry, 16)),
                       uint16_t(get<uint16_t>(entry, 8)),
                       uint16_t(get<uint16_t>(entry, 10))});
    entry = entry.substr(extrasEnd + get<uint16_t>(entry, 32));
  }
  return members;
}

/// Whether `from` is a raw deflate stream of just as many bytes as `to` has.
static bool inflateInto(StringRef from, llvm::MutableArrayRef<char> to) {
  z_stream stream{.next_in = from.bytes_begin(),
                  .next_out = reinterpret_cast<Bytef *>(to.data())};
  int status = inflateInit2(&stream, -MAX_WBITS);
  // zlib counts what is available in 32 bits.
  while (status == Z_OK) {
    stream.avail_in = std::min<size_t>(from.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<size_t>(to.size() - stream.total_out, UINT_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.total_out == to.size();
}

Expected<std::shared_ptr<llvm::MemoryBuffer>> ZipMember::extract() const {
  constexpr uint16_t kEncrypted = 1, kStored = 0, kDeflated = 8;
  if ((flags & kEncrypted) || (method != kStored && method != kDeflated))
    return makeError("it is encrypted, or compressed otherwise than by "
                     "numpy.savez_compressed, which is unsupported");
  constexpr uint64_t kBestRatio = 1032;
  if (method == kStored ? size != stored.size()
                        : size / kBestRatio > stored.size())
    return describeDamage();
  auto content = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(size);
  if (!content)
    return makeError("out of memory: it has {0} bytes", size);
  if (method == kStored)
    llvm::copy(stored, content->getBufferStart());
  if ((method == kDeflated && !inflateInto(stored, content->getBuffer())) ||
      crc32_z(0, reinterpret_cast<Bytef *>(content->getBufferStart()), size) !=
          checksum)
    return describeDamage();
  return std::move(content);
}
