//===- Testing.h - Errors, tensors and folders in tests ---------*- C++ -*-===//

#ifndef HIDET_UNITTESTS_RUNTIME_TESTING_H
#define HIDET_UNITTESTS_RUNTIME_TESTING_H

#include "Format/PlanFormat.h"
#include "HidetDialect/Format/Tensor.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

#include <gtest/gtest.h>

namespace hidet::runtime::test {

/// Ends the program, with the message, if there is no value.
template <typename T>
T take(llvm::Expected<T> value) {
  return llvm::ExitOnError()(std::move(value));
}
inline void take(llvm::Error error) { llvm::ExitOnError()(std::move(error)); }

inline testing::AssertionResult contains(llvm::StringRef text,
                                         llvm::StringRef part) {
  if (text.contains(part))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the text is '" << text.str() << "'";
}

inline testing::AssertionResult failsWith(llvm::Error error,
                                          llvm::StringRef part) {
  return contains(llvm::toString(std::move(error)), part);
}
template <typename T>
testing::AssertionResult failsWith(llvm::Expected<T> value,
                                   llvm::StringRef part) {
  return failsWith(value.takeError(), part);
}

using Values = std::vector<double>;

inline StaticType makeType(DType dtype, llvm::ArrayRef<int64_t> shape) {
  return take(StaticType::get(dtype, shape));
}

inline HostTensor makeVector(const Values &values, DType dtype = DType::F32) {
  return take(HostTensor::generate(
      makeType(dtype, int64_t(values.size())),
      [&](uint64_t first, llvm::MutableArrayRef<double> run) {
        std::copy_n(&values[first], run.size(), run.begin());
      }));
}

inline Values getValues(const HostTensor &tensor) {
  Values values(tensor.getType().getNumElements());
  tensor.read(0, values);
  return values;
}

/// Gives `plan` the commands that run its steps one after the other.
inline Plan &inOrder(Plan &plan) {
  migrateFromVersion1(plan);
  return plan;
}

/// One launch, from an input to an output of the same type.
inline Plan makeOneKernelPlan(const TensorType &type, const Launch &launch) {
  return {
      .target = "sm_90a",
      .buffers = {{Buffer::Kind::Input, type}, {Buffer::Kind::Computed, type}},
      .inputs = {0},
      .outputs = {1},
      .tasks = {{.inputs = {type},
                 .outputs = {type},
                 .candidates = {{.launches = {launch}}}}},
      .steps = {{0, {0}, {1}}},
      .images = {{Image::Kind::Ptx, ".version 8.0"}},
      .commands = {{command::Allocate{1}}, {command::Dispatch{0}}}};
}

class TemporaryFolder {
public:
  TemporaryFolder() {
    take(llvm::errorCodeToError(
        llvm::sys::fs::createUniqueDirectory("hidet-test", path)));
  }
  ~TemporaryFolder() { EXPECT_FALSE(llvm::sys::fs::remove_directories(path)); }

  std::string getPath() const { return path.str().str(); }
  /// Returns the path of the file.
  std::string write(llvm::StringRef name, llvm::StringRef bytes) const {
    std::string file = (path + "/" + name).str();
    std::error_code code;
    llvm::raw_fd_ostream(file, code) << bytes;
    return file;
  }
  std::vector<std::string> list() const {
    std::vector<std::string> files;
    std::error_code code;
    for (llvm::sys::fs::directory_iterator it(path, code), end; it != end;
         it.increment(code))
      files.push_back(it->path());
    return files;
  }

private:
  llvm::SmallString<64> path;
};

} // namespace hidet::runtime::test

#endif // HIDET_UNITTESTS_RUNTIME_TESTING_H
