//===- StepRunner.h - Ragged steps on a device ------------------*- C++ -*-===//
//
// A step is a kernel that fetches its numbers from the host's memory, the
// model, and a sampler that writes its tokens there. The next step's first
// kernel takes those tokens up by itself, so the host can start it before it
// has seen them.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_RUNTIME_SERVING_STEPRUNNER_H
#define HIDET_LIB_RUNTIME_SERVING_STEPRUNNER_H

#include "Runtime/Sequences/Helper.h"
#include "Runtime/Serving/PagedCache.h"

namespace hidet::runtime {

class StepRunner {
public:
  /// What a step has drawn, by row.
  struct Results {
    const int64_t *tokens;
    /// Only for a step whose sampler is not the greedy one.
    const float *logProbabilities;
  };

  /// All arguments must outlive the runner.
  static llvm::Expected<std::unique_ptr<StepRunner>>
  create(Executor &model, const StepLayout &layout, const PagedCache &cache,
         const BatcherLimits &limits);

  /// Has the penalty of the request in `slot` apply to these tokens.
  llvm::Error setSeen(int64_t slot, llvm::ArrayRef<int64_t> tokens);
  /// Starts a step, which may have no tokens, and waits for the one before.
  /// Gives what that one has drawn, which lasts until the next call.
  llvm::Expected<Results> advance(const RaggedStep &step);
  /// Waits for the last step, and gives one row of its logits.
  llvm::Expected<HostTensor> fetchLogits(int64_t row);

private:
  /// Memory of the host, for every second step.
  struct Mailbox {
    MappedMemory given, tokens, logProbabilities;
  };
  /// What a sampler takes beside the logits.
  struct Settings {
    helper::step::Method method = helper::step::kGreedy;
    std::vector<DeviceTensor> operands;
    int64_t ranks = 1;
  };

  StepRunner(Executor &model, const StepLayout &layout, const PagedCache &cache,
             const BatcherLimits &limits)
      : model(model), device(model.getProgram().getDevice()), layout(layout),
        cache(cache), limits(limits) {}

  llvm::Error launch(const RaggedStep &step);
  llvm::Expected<Settings> feed(const RaggedStep &step);
  llvm::Error feedSources(const RaggedStep &step);
  llvm::Error sample(const DeviceTensor &scores, Settings settings);
  llvm::Error reserveSeen();

  Executor &model;
  Device &device;
  const StepLayout &layout;
  const PagedCache &cache;
  const BatcherLimits &limits;

  std::unique_ptr<Helper> feeder;
  /// By method, once it has been used.
  std::array<std::unique_ptr<Helper>, helper::step::kSamplers.size()> samplers;
  /// That of the latest step, and that of the one before.
  Mailbox current, previous;
  /// The most pages that a step lists.
  int64_t listed = 0;
  Allocation block, source, logits, seen;
  std::vector<DeviceTensor> inputs;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SERVING_STEPRUNNER_H
