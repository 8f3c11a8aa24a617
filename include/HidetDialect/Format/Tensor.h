//===- Tensor.h - Tensors in the host's memory ------------------*- C++ -*-===//

#ifndef HIDETDIALECT_FORMAT_TENSOR_H
#define HIDETDIALECT_FORMAT_TENSOR_H

#include "HidetDialect/Format/Plan.h"

#include "llvm/Support/Error.h"

#include <concepts>
#include <memory>

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace hidet::runtime {

unsigned getByteSize(DType dtype);
/// As MLIR spells the type: `f16`, `i1`, `ui8`.
llvm::StringRef getName(DType dtype);
bool isFloat(DType dtype);
/// The gap between 1 and the next value of a float type; 0 for other types.
double getEpsilon(DType dtype);

/// Prints as `f16[seq, 768]`.
std::string toString(const TensorType &type);

/// A tensor type whose dims are numbers, and whose size is known to fit.
class StaticType {
public:
  static llvm::Expected<StaticType> get(DType dtype,
                                        llvm::ArrayRef<int64_t> shape);
  static llvm::Expected<StaticType> get(const TensorType &type,
                                        const Bindings &bindings);

  DType getDType() const { return dtype; }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  uint64_t getNumElements() const { return elements; }
  uint64_t getNumBytes() const { return elements * getByteSize(dtype); }
  StaticType withDType(DType other) const { return {other, shape, elements}; }
  /// Prints as `f16[77, 768]`.
  std::string str() const;

  bool operator==(const StaticType &) const = default;

private:
  StaticType(DType dtype, llvm::ArrayRef<int64_t> shape, uint64_t elements)
      : dtype(dtype), shape(shape), elements(elements) {}

  DType dtype;
  llvm::SmallVector<int64_t, 4> shape;
  uint64_t elements;
};

/// Memory for `std::free`, at a multiple of `kTensorAlignment`.
llvm::Expected<void *> allocateOnHost(uint64_t bytes);

/// An immutable, dense, row-major tensor. Copies share its bytes, which need
/// not be aligned.
class HostTensor {
public:
  /// Shows `data`, which lives as long as `owner` does.
  HostTensor(StaticType type, const char *data,
             const std::shared_ptr<const void> &owner)
      : type(std::move(type)), data(owner, data) {}
  /// Shows `data`, a part of a file that is mapped or has been read.
  template <std::same_as<llvm::MemoryBuffer> File>
  HostTensor(StaticType type, const char *data,
             const std::shared_ptr<File> &file)
      : type(std::move(type)), data(file, data), file(file.get()) {}

  /// A tensor whose bytes `initialize` writes.
  static llvm::Expected<HostTensor>
  create(const StaticType &type,
         llvm::function_ref<llvm::Error(char *bytes)> initialize);
  /// A tensor that several threads make, run by run: `produce` gives the
  /// elements from `first` on, and they are rounded to the type.
  static llvm::Expected<HostTensor> generate(
      const StaticType &type,
      llvm::function_ref<void(uint64_t first, llvm::MutableArrayRef<double>)>
          produce);

  const StaticType &getType() const { return type; }
  llvm::StringRef getBytes() const { return {data.get(), type.getNumBytes()}; }
  /// Reads the elements from `first` on.
  void read(uint64_t first, llvm::MutableArrayRef<double> values) const;
  /// Rounds each element to the nearest value of another float type.
  llvm::Expected<HostTensor> convert(DType dtype) const;
  /// If the bytes are mapped from a file, takes their pages out of the resident
  /// set. They come back when they are read.
  void evict() const;

  /// The most elements in one run of `generate`. Runs start at its multiples.
  static constexpr uint64_t kRunLength = 4096;

private:
  StaticType type;
  std::shared_ptr<const char> data;
  const llvm::MemoryBuffer *file = nullptr;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_TENSOR_H
