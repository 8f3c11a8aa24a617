//===- Batcher.cpp - Requests that share steps ----------------------------===//

#include "Runtime/Serving/Job.h"
#include "Runtime/Serving/StepRunner.h"
#include "Support/Errors.h"

#include "llvm/ADT/Sequence.h"

#include <set>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

namespace {
/// What a row of a step's logits is for.
struct Answer {
  RequestId request;
  int64_t position;
};

/// A step while it is being filled.
struct Draft {
  RaggedStep step;
  std::vector<Answer> answers;
  std::vector<RequestId> members;
  /// The first page that each of them fills.
  std::set<Digest> filled;
};

class Scheduler final : public Batcher {
public:
  Scheduler(const Plan &plan, StepLayout layout, const BatcherLimits &limits)
      : plan(plan), layout(std::move(layout)), limits(limits) {}
  Error initialize(Executor &model);

  void clear() override;
  Error addSequence(SequenceId id) override;
  Error removeSequence(SequenceId id) override;
  Error forkSequence(SequenceId parent, SequenceId child) override;
  Error popn(SequenceId id, int64_t count) override;
  Expected<int64_t> getLength(SequenceId id) const override;

  Expected<RequestId> submit(Request request) override;
  void cancel(RequestId id) override;
  Expected<std::vector<Event>> step() override;
  Expected<HostTensor> takeLogits(RequestId id) override;
  BatcherStatistics getStatistics() const override;

private:
  /// Fails for an unknown id, and for one that a request continues.
  Expected<std::shared_ptr<CachedSequence>> findIdle(SequenceId id) const;
  /// The most tokens of a sequence. The last needs no keys.
  int64_t getMaxLength() const {
    return std::min(limits.maxLength, cache->getLongest() + 1);
  }

  int64_t countTokens(const Job &job, const Draft &draft, int64_t later) const;
  void add(Job &job, int64_t count, Draft &draft);
  Error continueRunning(Draft &draft);
  Error admitWaiting(Draft &draft);
  Expected<bool> admit(Job &job, Draft &draft);
  bool evictIdle(const Job &keep);
  void stopRunning(Job &job);

  Error runStep();
  void report(const Answer &answer, int64_t token, float logProbability);
  void end(RequestId id, std::optional<Event::Kind> kind);

  const Plan &plan;
  const StepLayout layout;
  BatcherLimits limits;
  std::unique_ptr<PagedCache> cache;
  std::unique_ptr<StepRunner> runner;

  std::map<SequenceId, std::shared_ptr<CachedSequence>> sequences;
  /// All three are in the order of arrival.
  std::map<RequestId, Job> jobs;
  std::set<RequestId> running, waiting;
  /// These need no step, but like all others end only with one.
  std::vector<RequestId> workless;
  std::vector<int64_t> freeSlots;
  /// Of the step that the device is running.
  std::vector<Answer> answers;
  std::vector<Event> events;
  std::map<RequestId, HostTensor> logits;
  RequestId nextId = 0;
  int64_t steps = 0, computedTokens = 0, preemptions = 0;
};
} // namespace

Error BatcherLimits::validate() const {
  constexpr int64_t kMostSequences = 4096;
  for (auto [name, value, least, most] :
       {std::tuple("max-length", maxLength, 1, kMost),
        {"max-sequences", maxSequences, 1, kMostSequences},
        {"step-tokens", stepTokens, 1, kMost},
        {"cache-tokens", cacheTokens, 0, kMost}})
    if (value < least || value > most)
      return makeError("{0} must be from {1} to {2}, not {3}", name, least,
                       most, value);
  return Error::success();
}

Expected<std::unique_ptr<Batcher>>
Batcher::create(Executor &model, const BatcherLimits &limits) {
  HIDET_TRY(limits.validate());
  const Plan &plan = model.getProgram().getPlan();
  HIDET_TRY_ASSIGN(StepLayout layout, StepLayout::read(plan));
  auto scheduler = std::make_unique<Scheduler>(plan, std::move(layout), limits);
  HIDET_TRY(scheduler->initialize(model));
  return scheduler;
}

Error Scheduler::initialize(Executor &model) {
  limits.maxSequences = std::min(limits.maxSequences, limits.stepTokens);
  llvm::append_range(freeSlots, llvm::seq(limits.maxSequences));
  HIDET_TRY_ASSIGN(
      cache,
      PagedCache::create(plan, layout, model.getProgram().getDevice(), limits));
  return StepRunner::create(model, layout, *cache, limits).moveInto(runner);
}

BatcherStatistics Scheduler::getStatistics() const {
  return {.running = std::ssize(running),
          .waiting = std::ssize(waiting),
          .steps = steps,
          .computedTokens = computedTokens,
          .preemptions = preemptions,
          .pageSize = layout.pageSize,
          .cacheTokens = cache->getCapacity(),
          .maxLength = getMaxLength(),
          .pools = cache->getUse()};
}

//===----------------------------------------------------------------------===//
// Sequences
//===----------------------------------------------------------------------===//

Expected<int64_t> Scheduler::getLength(SequenceId id) const {
  auto found = sequences.find(id);
  if (found == sequences.end())
    return makeError("there is no sequence {0}", id);
  return std::ssize(found->second->tokens);
}

Expected<std::shared_ptr<CachedSequence>>
Scheduler::findIdle(SequenceId id) const {
  HIDET_TRY(getLength(id).takeError());
  if (llvm::any_of(llvm::make_second_range(jobs),
                   [&](const Job &job) { return job.request.sequence == id; }))
    return makeError("sequence {0} has a request that has not ended", id);
  return sequences.at(id);
}

/// The requests that continue them go on, and are their last owners.
void Scheduler::clear() {
  for (Job &job : llvm::make_second_range(jobs))
    if (std::optional<SequenceId> id = std::exchange(job.request.sequence, {}))
      sequences.erase(*id);
  for (auto &[id, sequence] : std::exchange(sequences, {}))
    cache->release(*sequence);
}

Error Scheduler::addSequence(SequenceId id) {
  if (!sequences.try_emplace(id, std::make_shared<CachedSequence>()).second)
    return makeError("there already is a sequence {0}", id);
  return Error::success();
}

Error Scheduler::removeSequence(SequenceId id) {
  HIDET_TRY_ASSIGN(auto sequence, findIdle(id));
  cache->release(*sequence);
  sequences.erase(id);
  return Error::success();
}

Error Scheduler::forkSequence(SequenceId parent, SequenceId child) {
  HIDET_TRY_ASSIGN(auto original, findIdle(parent));
  HIDET_TRY(addSequence(child));
  CachedSequence &copy = *sequences.at(child);
  copy.tokens = original->tokens;
  copy.digests = original->digests;
  cache->attach(copy, std::ssize(copy.tokens));
  return Error::success();
}

Error Scheduler::popn(SequenceId id, int64_t count) {
  HIDET_TRY_ASSIGN(auto sequence, findIdle(id));
  int64_t length = std::ssize(sequence->tokens);
  if (count < 0 || count > length)
    return makeError("sequence {0} can go back by 0 to {1} tokens, not by {2}",
                     id, length, count);
  cache->truncate(*sequence, length - count);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Requests
//===----------------------------------------------------------------------===//

Expected<RequestId> Scheduler::submit(Request request) {
  HIDET_TRY(Job::validate(request, plan, layout));
  auto sequence = std::make_shared<CachedSequence>();
  if (request.sequence)
    HIDET_TRY(findIdle(*request.sequence).moveInto(sequence));
  int64_t held = std::ssize(sequence->tokens);
  int64_t length = held + std::ssize(request.prompt);
  if (length == 0)
    return makeError("a prompt needs at least one token");

  int64_t count =
      request.count.value_or(std::max<int64_t>(getMaxLength() - length, 1));
  int64_t end = length + count + request.keepsLogits;
  if (length + count > limits.maxLength)
    return makeError("{0} tokens and {1} new ones are more than the model's "
                     "length of {2}",
                     length, count, limits.maxLength);
  int64_t rows = request.source ? request.source->getType().getShape()[0] : 0;
  if (end - 1 > cache->getLongest() || rows > cache->getCapacity())
    return makeError("{0} tokens and {1} new ones can never fit into the cache "
                     "of {2} tokens",
                     std::max(length, rows), count, cache->getCapacity());

  llvm::append_range(sequence->tokens, std::exchange(request.prompt, {}));
  sequence->source = std::exchange(request.source, {});
  int64_t next = request.scoresPrompt ? std::max<int64_t>(held, 1) : length;
  RequestId id = nextId++;
  jobs.emplace(id, Job{id, std::move(request), sequence, length, next, end});
  if (next < end)
    waiting.insert(id);
  else
    workless.push_back(id);
  return id;
}

void Scheduler::stopRunning(Job &job) {
  if (std::optional<int64_t> slot = std::exchange(job.slot, {}))
    freeSlots.push_back(*slot);
  running.erase(job.id);
}

void Scheduler::end(RequestId id, std::optional<Event::Kind> kind) {
  Job &job = jobs.at(id);
  CachedSequence &sequence = *job.sequence;
  // A step that was started for a token that has failed holds no true keys.
  if (sequence.computed > std::ssize(sequence.tokens))
    cache->release(sequence);
  cache->settle(sequence);
  if (!job.request.sequence)
    cache->release(sequence);
  stopRunning(job);
  waiting.erase(id);
  jobs.erase(id);
  if (jobs.empty())
    cache->restoreLimits();
  if (kind)
    events.push_back({.request = id, .kind = *kind});
}

void Scheduler::cancel(RequestId id) {
  if (jobs.contains(id))
    end(id, std::nullopt);
  std::erase_if(events, [&](const Event &each) { return each.request == id; });
  logits.erase(id);
}

Expected<HostTensor> Scheduler::takeLogits(RequestId id) {
  auto node = logits.extract(id);
  if (!node)
    return makeError("no logits are kept for request {0}", id);
  return std::move(node.mapped());
}

//===----------------------------------------------------------------------===//
// Filling a step
//===----------------------------------------------------------------------===//

/// How many a job gets in this step, if `later` others are to get one each.
int64_t Scheduler::countTokens(const Job &job, const Draft &draft,
                               int64_t later) const {
  int64_t computed = job.sequence->computed;
  int64_t picks = limits.getMaxPicks() - std::ssize(draft.step.picks) - later;
  return std::min({job.getReach() - computed,
                   limits.stepTokens - std::ssize(draft.step.tokens) - later,
                   job.next - 1 - computed + picks});
}

void Scheduler::add(Job &job, int64_t count, Draft &draft) {
  RaggedStep &step = draft.step;
  CachedSequence &sequence = *job.sequence;
  int64_t first = sequence.computed;
  if (std::optional<Digest> page = cache->getNextPage(sequence, first + count))
    draft.filled.insert(*page);
  cache->describe(sequence, count, step);
  for (int64_t position : llvm::seq(first, first + count)) {
    if (position + 1 == job.next) {
      step.picks.push_back(std::ssize(step.tokens));
      step.draws.push_back(job.getDraw(job.next, layout.vocabulary));
      draft.answers.push_back({job.id, job.next++});
    }
    step.tokens.push_back(position < std::ssize(sequence.tokens)
                              ? sequence.tokens[position]
                              : -1 - job.drawnRow.value_or(0));
    step.positions.push_back(position);
  }
  draft.members.push_back(job.id);
}

/// Takes the pages of one sequence that no running request continues.
bool Scheduler::evictIdle(const Job &keep) {
  std::set<const CachedSequence *> busy = {keep.sequence.get()};
  for (RequestId id : running)
    busy.insert(jobs.at(id).sequence.get());
  auto evict = [&](const std::shared_ptr<CachedSequence> &sequence) {
    bool isIdle = sequence->computed > 0 && !busy.contains(sequence.get());
    if (isIdle)
      cache->release(*sequence);
    return isIdle;
  };
  return llvm::any_of(llvm::make_second_range(sequences), evict) ||
         llvm::any_of(waiting, [&](RequestId id) {
           return evict(jobs.at(id).sequence);
         });
}

Error Scheduler::continueRunning(Draft &draft) {
  int64_t done = 0;
  for (RequestId id : llvm::to_vector(running)) {
    Job &job = jobs.at(id);
    int64_t count = countTokens(job, draft, std::ssize(running) - ++done);
    while (job.slot && count > 0) {
      HIDET_TRY_ASSIGN(bool fits, cache->extend(*job.sequence, count));
      if (fits) {
        add(job, count, draft);
        break;
      }
      if (evictIdle(job))
        continue;
      Job &latest = jobs.at(*running.rbegin());
      cache->release(*latest.sequence);
      stopRunning(latest);
      waiting.insert(latest.id);
      ++preemptions;
    }
  }
  return Error::success();
}

/// A request joins once its whole prompt fits, beside one more page for each
/// that runs. It would otherwise soon have to leave again.
Expected<bool> Scheduler::admit(Job &job, Draft &draft) {
  CachedSequence &sequence = *job.sequence;
  while (!cache->hasRoom(sequence, job.getReach(), std::ssize(running)))
    if (!evictIdle(job))
      return false;
  int64_t count = countTokens(job, draft, 0);
  HIDET_TRY_ASSIGN(bool fits, cache->extend(sequence, count));
  if (!fits)
    return false;
  if (job.request.repetitionPenalty != 1)
    HIDET_TRY(runner->setSeen(freeSlots.back(), sequence.tokens));
  job.slot = freeSlots.back();
  freeSlots.pop_back();
  waiting.erase(job.id);
  running.insert(job.id);
  add(job, count, draft);
  return true;
}

Error Scheduler::admitWaiting(Draft &draft) {
  const RaggedStep &step = draft.step;
  for (auto next = waiting.begin();
       next != waiting.end() && !freeSlots.empty() &&
       std::ssize(step.tokens) + step.sourceRows < limits.stepTokens &&
       std::ssize(step.picks) < limits.getMaxPicks();) {
    Job &job = jobs.at(*next++);
    if (job.drawnRow || job.next >= job.end)
      break;
    cache->attach(*job.sequence, job.next - 1);
    // After this step it can share what another is about to compute.
    if (auto page = cache->getNextPage(*job.sequence, job.next - 1);
        page && draft.filled.contains(*page)) {
      cache->release(*job.sequence);
      continue;
    }
    HIDET_TRY_ASSIGN(bool hasJoined, admit(job, draft));
    if (hasJoined)
      continue;
    cache->release(*job.sequence);
    if (!running.empty())
      break;
    end(job.id, Event::kNoRoom);
  }
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Running a step
//===----------------------------------------------------------------------===//

void Scheduler::report(const Answer &answer, int64_t token,
                       float logProbability) {
  auto found = jobs.find(answer.request);
  if (found == jobs.end())
    return;
  Job &job = found->second;
  const Request &request = job.request;
  bool isOfPrompt = answer.position < job.promptEnd;
  if (isOfPrompt || !request.keepsLogits) {
    if (token == helper::sampler::kNoToken) {
      end(job.id, Event::kNotANumber);
      return;
    }
    events.push_back({job.id, token,
                      isOfPrompt || request.scoresTokens ? logProbability : 0,
                      isOfPrompt ? Event::kPromptToken : Event::kNewToken});
  }
  bool isNew = !isOfPrompt && !request.keepsLogits;
  if (isNew)
    job.sequence->tokens.push_back(token);
  job.drawnRow.reset();
  if (isNew && llvm::is_contained(request.stopTokens, token))
    end(job.id, Event::kStopped);
  else if (answer.position + 1 == job.end)
    end(job.id, Event::kFinished);
}

Error Scheduler::runStep() {
  for (RequestId id : std::exchange(workless, {}))
    if (jobs.contains(id))
      end(id, Event::kFinished);
  Draft draft;
  HIDET_TRY(continueRunning(draft));
  HIDET_TRY(admitWaiting(draft));
  RaggedStep &step = draft.step;
  // The model gives logits even where a step needs none.
  if (step.picks.empty()) {
    step.picks.push_back(0);
    step.draws.emplace_back();
  }
  HIDET_TRY_ASSIGN(StepRunner::Results results, runner->advance(step));
  steps += !step.tokens.empty();
  computedTokens += std::ssize(step.tokens);

  for (auto [row, answer] : llvm::enumerate(answers))
    report(answer, results.tokens[row], results.logProbabilities[row]);
  answers = std::move(draft.answers);
  for (auto [row, answer] : llvm::enumerate(answers)) {
    auto found = jobs.find(answer.request);
    if (found == jobs.end() || answer.position < found->second.promptEnd)
      continue;
    found->second.drawnRow = row;
    if (found->second.request.keepsLogits) {
      HIDET_TRY_ASSIGN(HostTensor kept, runner->fetchLogits(int64_t(row)));
      logits.emplace(answer.request, std::move(kept));
    }
  }
  for (RequestId id : draft.members)
    if (auto found = jobs.find(id); found != jobs.end())
      cache->settle(*found->second.sequence);
  return Error::success();
}

Expected<std::vector<Event>> Scheduler::step() {
  Error error = runStep();
  if (!error)
    return std::exchange(events, {});
  // Nobody knows which keys the step has written.
  while (!jobs.empty())
    cancel(jobs.begin()->first);
  for (const auto &sequence : llvm::make_second_range(sequences))
    cache->release(*sequence);
  cache->forget();
  answers.clear();
  return error;
}
