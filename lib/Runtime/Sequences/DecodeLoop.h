//===- DecodeLoop.h - Decode steps, back to back ----------------*- C++ -*-===//

#ifndef HIDET_RUNTIME_SEQUENCES_DECODELOOP_H
#define HIDET_RUNTIME_SEQUENCES_DECODELOOP_H

#include "HidetDialect/Runtime/Decoder.h"
#include "Runtime/Sequences/Helper.h"

namespace hidet::runtime {

class DecodeLoop {
public:
  DecodeLoop(Executor &model, bool record)
      : model(model), device(model.getProgram().getDevice()), record(record) {}

  /// The model has been given `inputs`, with one token for each sequence.
  /// `counters` are where the draws of each begin.
  llvm::Expected<Generated> run(llvm::ArrayRef<DeviceTensor> inputs,
                                const std::vector<uint64_t> &counters,
                                const GenerateOptions &options);

private:
  llvm::Expected<std::vector<Work>>
  getSampling(llvm::ArrayRef<DeviceTensor> inputs,
              const GenerateOptions &options);
  llvm::Error recordStep(llvm::ArrayRef<DeviceTensor> inputs,
                         const GenerateOptions &options);
  llvm::Expected<int64_t> replay(size_t batch, const GenerateOptions &options);

  Executor &model;
  Device &device;
  bool record;
  /// By method, once it has been used.
  std::array<std::unique_ptr<Helper>, helper::sampler::kNames.size()> samplers;
  /// Their operands. They seldom move, so the recording stays valid.
  Allocation counters, temperature, stopTokens, counts, left, history, ranks;
  std::vector<Work> calls;
  std::unique_ptr<Recording> recording;
};

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_SEQUENCES_DECODELOOP_H
