//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// A file has a magic string, a version, the length of a header, the header and
// the elements. The header is a Python literal such as
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
//
// An `.npz` file is a ZIP archive of such files.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Format/TensorFiles.h"

#include "Format/Elements.h"
#include "Format/FileKinds.h"
#include "Format/MappedFile.h"
#include "Format/Zip.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Parallel.h"
#include "Support/WriteFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static_assert(llvm::endianness::native == llvm::endianness::little);

static constexpr llvm::StringLiteral kMagic = "\x93NUMPY";
static constexpr std::pair<llvm::StringLiteral, DType> kTypeCodes[] = {
    {"b1", DType::Bool}, {"i1", DType::I8},   {"i2", DType::I16},
    {"i4", DType::I32},  {"i8", DType::I64},  {"u1", DType::U8},
    {"u2", DType::U16},  {"u4", DType::U32},  {"u8", DType::U64},
    {"f2", DType::F16},  {"V2", DType::BF16}, {"f4", DType::F32},
    {"f8", DType::F64}};

namespace {
struct Header {
  std::optional<StringRef> descr;
  std::optional<bool> isFortranOrder;
  std::optional<llvm::SmallVector<int64_t>> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  Expected<Header> parse() {
    Header header;
    if (!consume("{") || !parseList("}", [&] { return parseField(header); })) {
      if (isStructured)
        return makeError("structured types are unsupported");
      return makeError("the .npy header is malformed");
    }
    if (!header.descr || !header.isFortranOrder || !header.shape)
      return makeError("the .npy header lacks descr, fortran_order or shape");
    return header;
  }

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  /// Items with commas between them, and perhaps after the last.
  bool parseList(StringRef close, llvm::function_ref<bool()> parseItem) {
    while (!consume(close)) {
      if (!parseItem())
        return false;
      if (!consume(","))
        return consume(close);
    }
    return true;
  }

  std::optional<StringRef> parseString() {
    for (StringRef quote : {"'", "\""}) {
      if (!consume(quote))
        continue;
      StringRef text;
      std::tie(text, rest) = rest.split(quote);
      return text;
    }
    return std::nullopt;
  }

  bool parseDim(int64_t &dim) {
    rest = rest.ltrim();
    if (rest.consumeInteger(10, dim))
      return false;
    consume("L"); // Python 2 wrote long integers so.
    return true;
  }

  bool parseField(Header &header) {
    std::optional<StringRef> key = parseString();
    if (!key || !consume(":"))
      return false;
    if (*key == "descr") {
      isStructured = consume("[");
      header.descr = parseString();
      return header.descr && !isStructured;
    }
    if (*key == "fortran_order") {
      header.isFortranOrder = consume("True");
      return *header.isFortranOrder || consume("False");
    }
    llvm::SmallVector<int64_t> &shape = header.shape.emplace();
    return *key == "shape" && consume("(") &&
           parseList(")", [&] { return parseDim(shape.emplace_back()); });
  }

  StringRef rest;
  bool isStructured = false;
};
} // namespace

/// Splits a file into its header and its elements.
static Expected<std::pair<StringRef, StringRef>> splitFile(StringRef bytes) {
  if (!bytes.consume_front(kMagic))
    return makeError("not a .npy file{0}", revealKind(bytes));
  unsigned version = bytes.empty() ? 1 : uint8_t(bytes.front());
  if (version < 1 || version > 3)
    return makeError(".npy version {0} is unsupported", version);
  size_t start = version == 1 ? 4 : 6;
  if (bytes.size() >= start) {
    size_t length = version == 1
                        ? llvm::support::endian::read16le(bytes.data() + 2)
                        : llvm::support::endian::read32le(bytes.data() + 2);
    if (bytes.size() - start >= length)
      return std::pair(bytes.substr(start, length),
                       bytes.substr(start + length));
  }
  return makeError("the file is cut off within its header");
}

static Expected<DType> parseDType(StringRef descr) {
  for (auto [code, dtype] : kTypeCodes)
    if (descr.ltrim("<>|=") == code)
      return dtype;
  return makeError("the NumPy type '{0}' is unsupported", descr);
}

/// Copies `data` into row-major order and the host's byte order.
static Expected<HostTensor> rearrange(const StaticType &type, const char *data,
                                      bool isFortranOrder, bool isBigEndian) {
  unsigned width = getByteSize(type.getDType());
  auto getSource = [&](uint64_t position) {
    if (!isFortranOrder)
      return position;
    uint64_t source = 0;
    for (uint64_t dim : llvm::reverse(type.getShape())) {
      source = source * dim + position % dim;
      position /= dim;
    }
    return source;
  };
  return HostTensor::create(type, [&](char *bytes) {
    parallelFor(type.getNumElements(), [&](size_t position) {
      char *element = bytes + position * width;
      std::copy_n(data + getSource(position) * width, width, element);
      if (isBigEndian)
        std::reverse(element, element + width);
    });
    return Error::success();
  });
}

static Expected<HostTensor>
parseNpy(const std::shared_ptr<llvm::MemoryBuffer> &file) {
  HIDET_TRY_ASSIGN(auto parts, splitFile(file->getBuffer()));
  auto [text, data] = parts;
  HIDET_TRY_ASSIGN(Header header, HeaderParser(text).parse());
  HIDET_TRY_ASSIGN(DType dtype, parseDType(*header.descr));
  if (header.shape->size() > limits::kRank)
    return makeError("unsupported rank {0}; the most is {1}",
                     header.shape->size(), limits::kRank);
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(dtype, *header.shape));
  if (data.size() < type.getNumBytes())
    return makeError("the file is cut off: {0} takes {1} bytes, but {2} follow "
                     "the header",
                     type.str(), type.getNumBytes(), data.size());
  HIDET_TRY(checkElements(dtype, data.take_front(type.getNumBytes())));
  bool isBigEndian = header.descr->starts_with(">");
  if (isBigEndian || *header.isFortranOrder)
    return rearrange(type, data.begin(), *header.isFortranOrder, isBigEndian);
  return HostTensor(type, data.begin(), file);
}

static StringRef getArrayName(const ZipMember &member) {
  StringRef name = member.name;
  name.consume_back_insensitive(".npy");
  return name;
}

static Expected<HostTensor> parseMember(const ZipMember &member) {
  std::string place = "array '" + getArrayName(member).str() + "'";
  HIDET_TRY_ASSIGN(auto content, withPlace(place, member.extract()));
  return withPlace(place, parseNpy(content));
}

/// Other formats are ZIP archives too.
static Expected<std::vector<ZipMember>> listArrays(StringRef archive) {
  HIDET_TRY_ASSIGN(auto members, listZip(archive));
  if (members.empty())
    return makeError("the archive is empty");
  if (getArrayName(members.front()) == members.front().name)
    return makeError("not an .npz file{0}", revealKind(archive));
  return members;
}

static Expected<HostTensor> findArray(StringRef archive, StringRef name) {
  HIDET_TRY_ASSIGN(auto members, listArrays(archive));
  for (const ZipMember &member : members)
    if (members.size() == 1 || getArrayName(member) == name)
      return parseMember(member);
  return makeError("no array is named '{0}'; the archive has '{1}'", name,
                   llvm::join(llvm::map_range(members, getArrayName), "', '"));
}

Expected<HostTensor> runtime::readNpy(StringRef path, StringRef name) {
  HIDET_TRY_ASSIGN(std::shared_ptr<llvm::MemoryBuffer> file, readFile(path));
  return withPlace(path, isZip(file->getBuffer())
                             ? findArray(file->getBuffer(), name)
                             : parseNpy(file));
}

Expected<std::vector<std::pair<std::string, HostTensor>>>
runtime::readNpz(StringRef path) {
  HIDET_TRY_ASSIGN(auto file, readFile(path));
  if (!isZip(file->getBuffer()))
    return makeError("{0}: not an .npz file; give any other as NAME={0}", path);
  HIDET_TRY_ASSIGN(auto members,
                   withPlace(path, listArrays(file->getBuffer())));
  std::vector<std::pair<std::string, HostTensor>> arrays;
  for (const ZipMember &member : members) {
    HIDET_TRY_ASSIGN(HostTensor array, withPlace(path, parseMember(member)));
    arrays.emplace_back(getArrayName(member), std::move(array));
  }
  return arrays;
}

static std::string makeHeader(const StaticType &type) {
  const auto *code = llvm::find_if(kTypeCodes, [&](const auto &entry) {
    return entry.second == type.getDType();
  });
  std::string text = llvm::formatv(
      "{{'descr': '{0}{1}', 'fortran_order': False, 'shape': ({2}{3}), }",
      getByteSize(type.getDType()) == 1 ? "|" : "<", code->first,
      llvm::iterator_range(type.getShape()),
      type.getShape().size() == 1 ? "," : "");
  // The elements start at a multiple of 64, after a newline.
  size_t used = kMagic.size() + 4 + text.size() + 1;
  return text + std::string(llvm::alignTo(used, 64) - used, ' ') + '\n';
}

Error runtime::writeNpy(StringRef path, const HostTensor &tensor) {
  DType dtype = tensor.getType().getDType();
  HIDET_TRY_ASSIGN(HostTensor stored,
                   tensor.convert(dtype == DType::BF16 ? DType::F32 : dtype));
  std::string header = makeHeader(stored.getType());
  if (header.size() > UINT16_MAX)
    return makeError("{0}: a rank of {1} is unsupported", path,
                     tensor.getType().getShape().size());
  return writeFile(path, [&](llvm::raw_ostream &os) {
    os << kMagic << '\1' << '\0';
    llvm::support::endian::write<uint16_t>(os, header.size(),
                                           llvm::endianness::little);
    os << header << stored.getBytes();
  });
}
