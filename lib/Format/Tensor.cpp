//===- Tensor.cpp - Tensors in the host's memory --------------------------===//

#include "HidetDialect/Format/Tensor.h"

#include "Format/MappedFile.h"
#include "Format/ShortFloat.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Parallel.h"

#include <array>
#include <cstring>

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::MutableArrayRef;

namespace {
struct DTypeInfo {
  llvm::StringLiteral name;
  unsigned bytes;
  double epsilon;
  void (*decode)(const char *from, MutableArrayRef<double> to);
  void (*encode)(ArrayRef<double> from, char *to);
};
} // namespace

template <typename T>
static constexpr DTypeInfo describe(llvm::StringLiteral name,
                                    double epsilon = 0) {
  auto decode = [](const char *from, MutableArrayRef<double> to) {
    for (double &value : to) {
      T element;
      std::memcpy(&element, from, sizeof(T));
      value = double(element);
      from += sizeof(T);
    }
  };
  auto encode = [](ArrayRef<double> from, char *to) {
    for (double value : from) {
      auto element = T(value);
      std::memcpy(to, &element, sizeof(T));
      to += sizeof(T);
    }
  };
  return {name, sizeof(T), epsilon, decode, encode};
}

static const DTypeInfo &getInfo(DType dtype) {
  // In the order of the enum.
  static constexpr DTypeInfo kInfos[] = {
      describe<uint8_t>("i1"),          describe<int8_t>("i8"),
      describe<int16_t>("i16"),         describe<int32_t>("i32"),
      describe<int64_t>("i64"),         describe<uint8_t>("ui8"),
      describe<uint16_t>("ui16"),       describe<uint32_t>("ui32"),
      describe<uint64_t>("ui64"),       describe<Half>("f16", 0x1p-10),
      describe<BFloat>("bf16", 0x1p-7), describe<float>("f32", 0x1p-23),
      describe<double>("f64", 0x1p-52)};
  static_assert(std::size(kInfos) == unsigned(DType::F64) + 1);
  return kInfos[unsigned(dtype)];
}

unsigned runtime::getByteSize(DType dtype) { return getInfo(dtype).bytes; }
llvm::StringRef runtime::getName(DType dtype) { return getInfo(dtype).name; }
bool runtime::isFloat(DType dtype) { return getEpsilon(dtype) != 0; }
double runtime::getEpsilon(DType dtype) { return getInfo(dtype).epsilon; }

template <typename Dim>
static std::string printType(DType dtype, ArrayRef<Dim> shape) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << getName(dtype) << '[';
  llvm::interleaveComma(shape, os);
  os << ']';
  return text;
}

std::string runtime::toString(const TensorType &type) {
  return printType<Expr>(type.dtype, type.shape);
}

//===----------------------------------------------------------------------===//
// StaticType
//===----------------------------------------------------------------------===//

Expected<StaticType> StaticType::get(DType dtype, ArrayRef<int64_t> shape) {
  uint64_t elements = 1;
  for (int64_t dim : shape) {
    if (dim < 0)
      return makeError("{0} has a negative dim", printType(dtype, shape));
    elements = llvm::SaturatingMultiply<uint64_t>(elements, dim);
  }
  if (elements > limits::kElements)
    return makeError("{0} is too large: the most is 2^56 elements",
                     printType(dtype, shape));
  return StaticType(dtype, shape, elements);
}

Expected<StaticType> StaticType::get(const TensorType &type,
                                     const Bindings &bindings) {
  llvm::SmallVector<int64_t, 4> shape;
  for (const Expr &dim : type.shape) {
    std::optional<int64_t> value = dim.evaluate(bindings);
    if (!value)
      return makeError("the dim {0} of {1} overflows or has no value",
                       dim.str(), toString(type));
    shape.push_back(*value);
  }
  return get(type.dtype, shape);
}

std::string StaticType::str() const { return printType(dtype, getShape()); }

//===----------------------------------------------------------------------===//
// HostTensor
//===----------------------------------------------------------------------===//

Expected<void *> runtime::allocateOnHost(uint64_t bytes) {
  void *memory = nullptr;
  if (posix_memalign(&memory, kTensorAlignment, std::max<uint64_t>(bytes, 1)))
    return makeError("out of memory: the host cannot allocate {0} bytes",
                     bytes);
  return memory;
}

Expected<HostTensor>
HostTensor::create(const StaticType &type,
                   llvm::function_ref<Error(char *)> initialize) {
  HIDET_TRY_ASSIGN(void *memory,
                   withPlace(type.str(), allocateOnHost(type.getNumBytes())));
  std::shared_ptr<void> owner(memory, std::free);
  HIDET_TRY(initialize(static_cast<char *>(memory)));
  return HostTensor(type, static_cast<char *>(memory), owner);
}

Expected<HostTensor> HostTensor::generate(
    const StaticType &type,
    llvm::function_ref<void(uint64_t, MutableArrayRef<double>)> produce) {
  const DTypeInfo &info = getInfo(type.getDType());
  uint64_t size = type.getNumElements();
  return create(type, [&](char *bytes) {
    parallelFor(llvm::divideCeil(size, kRunLength), [&](size_t run) {
      uint64_t first = run * kRunLength;
      std::array<double, kRunLength> storage;
      MutableArrayRef values(storage.data(),
                             std::min(kRunLength, size - first));
      produce(first, values);
      info.encode(values, bytes + first * info.bytes);
    });
    return Error::success();
  });
}

void HostTensor::read(uint64_t first, MutableArrayRef<double> values) const {
  const DTypeInfo &info = getInfo(type.getDType());
  info.decode(data.get() + first * info.bytes, values);
}

void HostTensor::evict() const {
  if (file)
    evictPages(*file, getBytes());
}

Expected<HostTensor> HostTensor::convert(DType dtype) const {
  if (dtype == type.getDType())
    return *this;
  return whileUnchanged(getBytes(), [&] {
    return generate(type.withDType(dtype),
                    [&](uint64_t first, MutableArrayRef<double> values) {
                      read(first, values);
                    });
  });
}
