//===- StepRunner.cpp - Ragged steps on a device --------------------------===//

#include "Runtime/Serving/StepRunner.h"

#include "Runtime/Transfer.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::helper::step;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

constexpr int64_t kWordBytes = sizeof(int64_t);
constexpr int64_t kTableColumns = sizeof(TableRow) / sizeof(int32_t);
/// For how many shapes a helper stays ready.
constexpr unsigned kHelperShapes = 64;

static DeviceTensor view(Address address, DType dtype,
                         ArrayRef<int64_t> shape) {
  return {cantFail(StaticType::get(dtype, shape)), address};
}

namespace {
/// Lays tensors out in the host's memory, as they will lie on the device. Their
/// places follow from their shapes, so the same shapes replay one recording.
struct Packer {
  char *onHost;
  Address onDevice;
  uint64_t size = 0;

  template <typename Range>
  DeviceTensor add(const Range &values, DType dtype, ArrayRef<int64_t> shape) {
    DeviceTensor tensor = view(onDevice + size, dtype, shape);
    uint64_t bytes = values.size() * sizeof(values.front());
    std::copy_n(reinterpret_cast<const char *>(values.data()), bytes,
                onHost + size);
    size += llvm::alignTo(bytes, kTensorAlignment);
    return tensor;
  }
};
} // namespace

/// A kernel that the driver first assembled amid a step would stall all
/// requests. A plan for tuning has too many candidates.
static void loadKernels(Program &program) {
  const Plan &plan = program.getPlan();
  std::vector<const Candidate *> candidates;
  for (const Step *step : program.getPhases().everyRun)
    llvm::append_range(candidates, llvm::make_pointer_range(
                                       plan.tasks[step->task].candidates));
  if (plan.space == 0)
    program.preload(candidates);
}

Expected<std::unique_ptr<StepRunner>>
StepRunner::create(Executor &model, const StepLayout &layout,
                   const PagedCache &cache, const BatcherLimits &limits) {
  std::unique_ptr<StepRunner> runner(
      new StepRunner(model, layout, cache, limits));
  Device &device = runner->device;
  if (!helper::find(model.getProgram().getPlan(), kFeed))
    return makeError("the step graph has no sampler; addSampler gives it one");
  HIDET_TRY_ASSIGN(runner->feeder,
                   Helper::load(model.getProgram(), kFeed, kHelperShapes));

  loadKernels(model.getProgram());

  // Each sequence lists its pages, also those that it shares.
  int64_t longest = llvm::divideCeilSigned(limits.maxLength, layout.pageSize);
  for (auto [pool, use] : llvm::zip_equal(layout.pools, cache.getUse()))
    runner->listed += pool.isForSource
                          ? use.limit
                          : limits.maxSequences * std::min(longest, use.limit);
  int64_t rows = limits.getMaxPicks(), pools = std::ssize(layout.pools);
  uint64_t tokenBytes =
      llvm::alignTo(limits.stepTokens * kWordBytes, kTensorAlignment);
  uint64_t bytes =
      tokenBytes +
      llvm::PowerOf2Ceil(tokenBytes + rows * (kWordBytes + sizeof(Draw)) +
                         pools * limits.maxSequences * sizeof(TableRow) +
                         runner->listed * sizeof(Page) +
                         (pools + 5) * kTensorAlignment);
  HIDET_TRY(reserve(device, runner->block, bytes));
  for (Mailbox *box : {&runner->current, &runner->previous}) {
    HIDET_TRY_ASSIGN(box->given, device.allocateMapped(bytes));
    HIDET_TRY_ASSIGN(box->tokens, device.allocateMapped(rows * kWordBytes));
    HIDET_TRY_ASSIGN(box->logProbabilities,
                     device.allocateMapped(rows * sizeof(float)));
  }
  runner->inputs.resize(model.getProgram().getPlan().inputs.size(),
                        view(0, DType::I8, 0));
  return runner;
}

Error StepRunner::reserveSeen() {
  if (seen.getAddress())
    return Error::success();
  HIDET_TRY(reserve(device, seen, limits.maxSequences * layout.vocabulary));
  return device.fill(seen.getAddress(), 0, seen.getSize());
}

Error StepRunner::setSeen(int64_t slot, ArrayRef<int64_t> tokens) {
  HIDET_TRY(reserveSeen());
  std::vector<uint8_t> row(layout.vocabulary);
  for (int64_t token : tokens)
    row[token] = 1;
  return device.upload(seen.getAddress() + slot * row.size(), row.data(),
                       row.size());
}

Expected<StepRunner::Settings> StepRunner::feed(const RaggedStep &step) {
  Packer packer{static_cast<char *>(current.given.onHost.get()),
                block.getAddress()};
  int64_t tokens = std::ssize(step.tokens), picks = std::ssize(step.picks);
  inputs[kTokens] = packer.add(step.tokens, DType::I64, tokens);
  auto tokenBytes = int64_t(packer.size);
  inputs[kPositions] = packer.add(step.positions, DType::I64, tokens);
  inputs[kPicks] = packer.add(step.picks, DType::I64, picks);
  for (auto [pool, table] : llvm::zip_equal(layout.pools, step.tables))
    inputs[pool.table] =
        packer.add(table, DType::I32, {std::ssize(table), kTableColumns});

  Settings settings;
  for (const Draw &draw : step.draws) {
    settings.method = std::max(settings.method, draw.method);
    settings.ranks = std::max(settings.ranks, draw.integers[kTopK]);
  }
  auto pick = [&](auto field) {
    return llvm::map_to_vector<0>(step.draws, std::mem_fn(field));
  };
  settings.operands = {
      packer.add(pick(&Draw::integers), DType::I64, {picks, kNumIntegers}),
      packer.add(pick(&Draw::numbers), DType::F32, {picks, kNumNumbers})};
  inputs[kPages] = packer.add(step.pages, DType::I32, listed);

  // The list of pages grows all the time, and few shapes are cheaper.
  auto rest = int64_t(llvm::PowerOf2Ceil(packer.size - tokenBytes));
  Address given = current.given.address;
  HIDET_TRY(feeder->executor.setTensors(
      {view(given, DType::I64, tokenBytes / kWordBytes),
       view(given + tokenBytes, DType::I64, rest / kWordBytes),
       view(previous.tokens.address, DType::I64, limits.getMaxPicks())},
      view(block.getAddress(), DType::I64, (tokenBytes + rest) / kWordBytes)));
  HIDET_TRY(feeder->executor.launch());
  return settings;
}

Error StepRunner::feedSources(const RaggedStep &step) {
  if (!layout.source)
    return Error::success();
  const Plan &plan = model.getProgram().getPlan();
  const TensorType &type = plan.buffers[plan.inputs[*layout.source]].type;
  DeviceTensor &all = inputs[*layout.source] =
      view(0, type.dtype, {step.sourceRows, type.shape[1].getConstantTerm()});
  HIDET_TRY(
      reserve(device, source, llvm::NextPowerOf2(all.type.getNumBytes())));
  Address next = all.address = source.getAddress();
  for (const HostTensor &states : step.sources) {
    HIDET_TRY(upload(device, next, states));
    next += states.getBytes().size();
  }
  return Error::success();
}

Error StepRunner::sample(const DeviceTensor &scores, Settings settings) {
  std::unique_ptr<Helper> &sampler = samplers[settings.method];
  if (!sampler)
    HIDET_TRY(Helper::load(model.getProgram(), kSamplers[settings.method],
                           kHelperShapes)
                  .moveInto(sampler));
  int64_t picks = scores.type.getShape().front();
  std::vector operands{scores};
  std::vector results{view(current.tokens.address, DType::I64, picks)};
  if (settings.method != kGreedy) {
    HIDET_TRY(reserveSeen());
    llvm::append_range(operands, settings.operands);
    operands.push_back(
        view(seen.getAddress(), DType::I8, int64_t(seen.getSize())));
    operands.push_back(
        view(scores.address, DType::I8,
             std::min<int64_t>(int64_t(llvm::PowerOf2Ceil(settings.ranks)),
                               layout.vocabulary)));
    results.push_back(
        view(current.logProbabilities.address, DType::F32, picks));
  }
  HIDET_TRY(sampler->executor.setTensors(operands, results));
  return sampler->executor.launch();
}

Error StepRunner::launch(const RaggedStep &step) {
  HIDET_TRY_ASSIGN(Settings settings, feed(step));
  HIDET_TRY(feedSources(step));
  cache.placeStates(inputs);
  DeviceTensor scores =
      view(0, layout.logits, {std::ssize(step.picks), layout.vocabulary});
  HIDET_TRY(
      reserve(device, logits, llvm::PowerOf2Ceil(scores.type.getNumBytes())));
  scores.address = logits.getAddress();
  HIDET_TRY(model.setTensors(inputs, scores));
  HIDET_TRY(model.launch());
  HIDET_TRY(sample(scores, std::move(settings)));
  return model.awaitChecks();
}

/// The device has one mark. Whoever else sets it does so after ours, and only
/// makes the wait longer.
Expected<StepRunner::Results> StepRunner::advance(const RaggedStep &step) {
  std::swap(current, previous);
  if (!step.tokens.empty())
    HIDET_TRY(launch(step));
  HIDET_TRY(device.awaitMark());
  HIDET_TRY(device.mark());
  return Results{static_cast<int64_t *>(previous.tokens.onHost.get()),
                 static_cast<float *>(previous.logProbabilities.onHost.get())};
}

Expected<HostTensor> StepRunner::fetchLogits(int64_t row) {
  DeviceTensor scores = view(0, layout.logits, layout.vocabulary);
  return download(device, logits.getAddress() + row * scores.type.getNumBytes(),
                  scores.type);
}
