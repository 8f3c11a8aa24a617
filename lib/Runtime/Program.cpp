//===- Program.cpp - A plan on a device -----------------------------------===//

#include "HidetDialect/Runtime/Program.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "HidetDialect/Support/Cancellation.h"
#include "Support/Errors.h"
#include "Support/Parallel.h"
#include "Support/Stopwatch.h"

#include "llvm/ADT/SetVector.h"

#include <mutex>

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Expected;

static bool guardsHold(const Candidate &candidate, const Bindings &bindings) {
  return llvm::all_of(candidate.guards, [&](const Guard &guard) {
    return holds(guard, bindings);
  });
}

static uint64_t getSharedBytes(const Candidate &candidate) {
  unsigned most = 0;
  for (const Launch &launch : candidate.launches)
    most = std::max(most, launch.sharedBytes);
  return most;
}

static bool mayRun(const Candidate &candidate, const DeviceInfo &device,
                   const Bindings &bindings) {
  return getSharedBytes(candidate) <= device.sharedBytes &&
         guardsHold(candidate, bindings);
}

static llvm::Error explainLackOfCandidates(const Task &task,
                                           const DeviceInfo &device,
                                           const Bindings &bindings) {
  for (const Candidate &candidate : task.candidates)
    if (guardsHold(candidate, bindings))
      return makeError("task '{0}' needs {1} bytes of shared memory, but {2} "
                       "({3}) has {4}; compile the model for the target {5}",
                       task.name, getSharedBytes(candidate), device.name,
                       device.model, device.sharedBytes, device.target);
  return makeError("no candidate of task '{0}' supports these sizes",
                   task.name);
}

Expected<std::vector<unsigned>> runtime::rankByCost(const Task &task,
                                                    const DeviceInfo &device,
                                                    const Bindings &bindings) {
  std::vector<std::pair<int64_t, unsigned>> costs;
  for (auto [position, candidate] : llvm::enumerate(task.candidates))
    if (mayRun(candidate, device, bindings))
      costs.emplace_back(candidate.cost.evaluate(bindings).value_or(INT64_MAX),
                         position);
  if (costs.empty())
    return explainLackOfCandidates(task, device, bindings);
  llvm::sort(costs);
  auto positions = llvm::make_second_range(costs);
  return std::vector<unsigned>(positions.begin(), positions.end());
}

std::string runtime::describeSetting(const Task &task, const DeviceInfo &device,
                                     const Bindings &bindings) {
  std::string setting =
      llvm::formatv("{0} x{1}", device.model, device.processors);
  SymbolSet symbols = collectSymbols(task);
  for (const auto &[name, value] : bindings.symbols)
    if (symbols.contains(name))
      setting += llvm::formatv(" {0}<=2^{1}", name,
                               llvm::Log2_64_Ceil(std::max<int64_t>(value, 1)));
  setting += ' ';
  for (const Candidate &candidate : task.candidates)
    setting += mayRun(candidate, device, bindings) ? '+' : '-';
  return setting;
}

//===----------------------------------------------------------------------===//
// Loading
//===----------------------------------------------------------------------===//

llvm::Error Program::load(unsigned image) {
  HIDET_TRY(checkCancelled());
  return device.load(plan.images[image]).moveInto(images[image].module);
}

void Program::preload(ArrayRef<const Candidate *> candidates,
                      llvm::function_ref<void(unsigned, unsigned)> onProgress) {
  llvm::SetVector<unsigned> pending;
  for (const Candidate *candidate : candidates)
    for (const Launch &launch : candidate->launches)
      if (!images[launch.image].module)
        pending.insert(launch.image);

  Stopwatch stopwatch;
  std::mutex mutex;
  unsigned done = 0;
  parallelFor(pending.size(), [&](size_t position) {
    llvm::consumeError(load(pending[position]));
    std::scoped_lock lock(mutex);
    if (onProgress)
      onProgress(++done, pending.size());
  });
  loadSeconds += stopwatch.getSeconds();
}

Expected<const Kernel *> Program::getKernel(const Launch &launch) {
  LoadedImage &image = images[launch.image];
  if (!image.module)
    HIDET_TRY(load(launch.image));
  std::unique_ptr<Kernel> &kernel = image.kernels[launch.kernel];
  if (!kernel) {
    HIDET_TRY_ASSIGN(kernel, image.module->findKernel(launch.kernel));
  }
  return kernel.get();
}

//===----------------------------------------------------------------------===//
// Binding
//===----------------------------------------------------------------------===//

namespace {
/// Evaluates the arguments of one candidate's launches.
struct ArgumentBinder {
  const Task &task;
  const Candidate &candidate;
  const Bindings &bindings;
  ArrayRef<Address> tensors;

  Expected<int64_t> evaluate(const Expr &expr) const {
    if (std::optional<int64_t> value = expr.evaluate(bindings))
      return *value;
    return makeError("{0} overflows or has no value", expr.str());
  }

  DType getDType(unsigned tensor) const {
    auto types = llvm::concat<const TensorType>(task.inputs, task.outputs,
                                                candidate.scratch);
    return (*std::next(types.begin(), tensor)).dtype;
  }

  Expected<BoundArgument> operator()(const TensorArgument &argument) const {
    return tensors[argument.tensor];
  }

  Expected<BoundArgument> operator()(const ScalarArgument &argument) const {
    HIDET_TRY_ASSIGN(int64_t value, evaluate(argument.value));
    return uint64_t(value);
  }

  Expected<BoundArgument> operator()(const TensorMapArgument &argument) const {
    size_t rank = argument.extents.size();
    size_t walks = argument.walks.size();
    if (rank == 0 || argument.strides.size() != rank ||
        argument.box.size() != (walks ? 2 : rank))
      return makeError("a tensor map needs an extent, a stride and a box size "
                       "for each dim");
    if (walks && walks + 2 != rank)
      return makeError("a tensor map of rank {0} cannot walk along {1} dims",
                       rank, walks);
    DType dtype = getDType(argument.tensor);
    uint64_t width = getByteSize(dtype);
    HIDET_TRY_ASSIGN(int64_t offset, evaluate(argument.offset));
    TensorMap map{.dtype = dtype,
                  .base = tensors[argument.tensor] + offset * width,
                  .box = {argument.box.begin(), argument.box.end()},
                  .swizzleBytes = argument.swizzleBytes,
                  .roundsToTf32 = argument.roundsToTf32,
                  .walks = argument.walks};
    for (size_t dim = 0; dim < rank; ++dim) {
      HIDET_TRY_ASSIGN(int64_t extent, evaluate(argument.extents[dim]));
      HIDET_TRY_ASSIGN(int64_t stride, evaluate(argument.strides[dim]));
      map.extents.push_back(extent);
      map.strideBytes.push_back(stride * width);
    }
    return map;
  }
};
} // namespace

Expected<std::vector<KernelCall>> Program::bind(const Task &task,
                                                const Candidate &candidate,
                                                const Bindings &bindings,
                                                ArrayRef<Address> tensors) {
  HIDET_TRY(checkCancelled());
  ArgumentBinder binder{task, candidate, bindings, tensors};
  std::vector<KernelCall> calls;
  auto addCall = [&](const Launch &launch) -> llvm::Error {
    HIDET_TRY_ASSIGN(int64_t blocks, binder.evaluate(launch.blocks));
    if (blocks <= 0)
      return llvm::Error::success();
    HIDET_TRY_ASSIGN(const Kernel *kernel, getKernel(launch));
    calls.push_back({kernel, blocks, launch.threads, launch.clusterSize,
                     launch.sharedBytes, launch.startsEarly});
    for (const Argument &argument : launch.arguments) {
      HIDET_TRY_ASSIGN(BoundArgument bound, std::visit(binder, argument));
      calls.back().arguments.push_back(std::move(bound));
    }
    return llvm::Error::success();
  };
  for (const Launch &launch : candidate.launches)
    HIDET_TRY(withPlace("kernel '" + launch.kernel + "'", addCall(launch)));
  return calls;
}

llvm::Error Program::bind(BoundStep &step, const Bindings &bindings,
                          ArrayRef<Address> scratch) {
  llvm::SmallVector<Address> tensors;
  for (const DeviceTensor &tensor :
       llvm::concat<DeviceTensor>(step.inputs, step.outputs))
    tensors.push_back(tensor.address);
  llvm::append_range(tensors, scratch);
  return bind(*step.task, *step.candidate, bindings, tensors)
      .moveInto(step.calls);
}
