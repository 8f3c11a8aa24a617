//===- RunLoop.cpp - Timing runs back to back -----------------------------===//

#include "Tuner/RunLoop.h"

#include "Support/Errors.h"

#include "llvm/Support/MathExtras.h"

using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

Expected<RunLoop> RunLoop::create(Device &device,
                                  ArrayRef<std::vector<Work>> variants,
                                  unsigned runs, bool record) {
  RunLoop loop(device, runs);
  for (size_t next = 0; next < variants.size();) {
    std::vector<Work> calls;
    for (unsigned run = 0; run < runs; ++run)
      llvm::append_range(calls, variants[next++ % variants.size()]);
    HIDET_TRY_ASSIGN(auto recording, record ? device.record(calls)
                                            : device.Device::record(calls));
    loop.recordings.push_back(std::move(recording));
  }
  return loop;
}

Expected<double> RunLoop::measure(uint64_t &turn, unsigned batches) {
  auto replay = [&]() -> Error {
    for (unsigned batch = 0; batch < batches; ++batch)
      HIDET_TRY(recordings[turn++ % recordings.size()]->replay());
    return Error::success();
  };
  HIDET_TRY_ASSIGN(double microseconds, device->time(replay));
  return microseconds / runs / batches;
}

Expected<ColdCopies> ColdCopies::create(Device &device,
                                        ArrayRef<Address> addresses,
                                        ArrayRef<Tensor> tensors,
                                        unsigned limit) {
  uint64_t bytes = 0;
  for (const Tensor &tensor : tensors)
    bytes += tensor.bytes;
  // A cache does not evict strictly by age, so it is filled three times over.
  uint64_t count =
      bytes ? llvm::divideCeil(3 * device.getInfo().cacheBytes, bytes) : 1;

  ColdCopies copies{{addresses.vec()}};
  while (count <= limit && copies.variants.size() < count) {
    std::vector<Address> &variant = copies.variants.emplace_back(addresses);
    for (const Tensor &tensor : tensors) {
      HIDET_TRY_ASSIGN(Allocation copy,
                       Allocation::create(device, tensor.bytes));
      HIDET_TRY(device.copy(copy.getAddress(), addresses[tensor.position],
                            tensor.bytes));
      variant[tensor.position] = copy.getAddress();
      copies.memory.push_back(std::move(copy));
    }
  }
  return copies;
}

double hidet::runtime::getMedian(std::vector<double> values) {
  llvm::sort(values);
  return values[(values.size() - 1) / 2];
}
