//===- FakeDevice.h - A device whose kernels are C++ ------------*- C++ -*-===//
//
// Its clock is advanced only by the kernels, so tests of the tuner depend on no
// real time.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_UNITTESTS_RUNTIME_FAKEDEVICE_H
#define HIDET_UNITTESTS_RUNTIME_FAKEDEVICE_H

#include "Runtime/HostMemoryDevice.h"
#include "Testing.h"

#include <atomic>
#include <functional>

namespace hidet::runtime::test {

/// A kernel over vectors of `size` floats: the inputs, outputs and scratch.
struct FakeKernel : Kernel {
  using Body =
      std::function<void(llvm::ArrayRef<float *> tensors, size_t size)>;
  Body body;
  double microseconds = 0;
};

class FakeDevice : public HostMemoryDevice {
public:
  explicit FakeDevice(DeviceInfo info = {"fake", "fake model", "fake"})
      : HostMemoryDevice(std::move(info)) {}

  void define(const std::string &name, double microseconds,
              FakeKernel::Body body) {
    kernels[name].name = name;
    kernels[name].body = std::move(body);
    kernels[name].microseconds = microseconds;
  }

  llvm::Expected<Address> allocate(uint64_t bytes) override {
    allocations.push_back(bytes);
    mostAllocated = std::max(mostAllocated, ++allocated);
    return HostMemoryDevice::allocate(bytes);
  }

  void release(Address address) override {
    --allocated;
    HostMemoryDevice::release(address);
  }

  llvm::Expected<std::unique_ptr<Module>> load(const Image &) override {
    ++loads;
    return std::make_unique<FakeModule>(*this);
  }

  llvm::Error launch(const KernelCall &call) override {
    const auto &kernel = static_cast<const FakeKernel &>(*call.kernel);
    llvm::SmallVector<float *> tensors;
    for (const BoundArgument &argument : llvm::drop_end(call.arguments))
      tensors.push_back(
          static_cast<float *>(toPointer(std::get<uint64_t>(argument))));
    kernel.body(tensors, std::get<uint64_t>(call.arguments.back()));
    clock += kernel.microseconds * (1 + clock * slowdown);
    ++launches[kernel.name];
    return llvm::Error::success();
  }

  llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) override {
    ++timings;
    double start = clock;
    if (llvm::Error error = work())
      return error;
    return clock - start;
  }

  std::optional<uint64_t> getCapture() const override {
    return isCapturedByCaller ? std::optional(1) : std::nullopt;
  }
  llvm::Error keepWithCapture(const std::shared_ptr<void> &owner) override {
    keptByCallersGraph.push_back(owner);
    return llvm::Error::success();
  }

  bool isCapturedByCaller = false;
  std::vector<std::shared_ptr<void>> keptByCallersGraph;
  /// By how much kernels slow down for each microsecond that has passed.
  double slowdown = 0;
  double clock = 0;
  std::vector<uint64_t> allocations;
  /// How many allocations are not yet released, and how many ever were.
  unsigned allocated = 0, mostAllocated = 0;
  std::map<std::string, unsigned> launches;
  std::atomic<unsigned> loads = 0;
  unsigned timings = 0;

private:
  struct FakeModule : Module {
    explicit FakeModule(FakeDevice &device) : device(device) {}
    llvm::Expected<std::unique_ptr<Kernel>>
    findKernel(llvm::StringRef name) override {
      auto found = device.kernels.find(name.str());
      if (found == device.kernels.end())
        return llvm::createStringError("no such kernel");
      return std::make_unique<FakeKernel>(found->second);
    }
    FakeDevice &device;
  };
  std::map<std::string, FakeKernel> kernels;
};

/// Writes twice the first tensor to the second.
inline void twice(llvm::ArrayRef<float *> tensors, size_t size) {
  for (size_t i = 0; i < size; ++i)
    tensors[1][i] = 2 * tensors[0][i];
}

/// Writes the sum of two tensors to the third.
inline void sum(llvm::ArrayRef<float *> tensors, size_t size) {
  std::transform(tensors[0], tensors[0] + size, tensors[1], tensors[2],
                 std::plus());
}

/// Builds plans for a `FakeDevice`, in which every tensor is `f32[n]`.
struct PlanBuilder {
  Expr n = Expr::symbol("n");
  TensorType vector{DType::F32, {n}};
  Plan plan{.target = "fake"};

  unsigned addBuffer(Buffer::Kind kind) {
    plan.buffers.push_back({kind, vector});
    if (kind == Buffer::Kind::Input)
      plan.inputs.push_back(plan.buffers.size() - 1);
    return plan.buffers.size() - 1;
  }

  unsigned addTask(unsigned inputs = 1) {
    plan.tasks.push_back({.name = "task",
                          .key = std::to_string(plan.tasks.size()),
                          .inputs = std::vector(inputs, vector),
                          .outputs = {vector}});
    return plan.tasks.size() - 1;
  }

  /// Adds to the last task a candidate whose schedule is its kernel's name.
  Candidate &addCandidate(const std::string &kernel, int64_t cost = 0,
                          unsigned scratch = 0) {
    Task &task = plan.tasks.back();
    Launch launch{unsigned(plan.images.size()), kernel, n, 1, 1};
    plan.images.emplace_back();
    for (unsigned i = 0; i <= task.inputs.size() + scratch; ++i)
      launch.arguments.emplace_back(TensorArgument{i});
    launch.arguments.emplace_back(ScalarArgument{n});
    task.candidates.push_back(
        {kernel, {}, cost, std::vector(scratch, vector), {launch}});
    return task.candidates.back();
  }

  /// Returns the result.
  unsigned addStep(unsigned task, std::vector<unsigned> inputs) {
    unsigned output = addBuffer(Buffer::Kind::Computed);
    plan.steps.push_back({task, std::move(inputs), {output}});
    return output;
  }
};

} // namespace hidet::runtime::test

#endif // HIDET_UNITTESTS_RUNTIME_FAKEDEVICE_H
