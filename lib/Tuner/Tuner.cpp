//===- Tuner.cpp - Choosing among candidates ------------------------------===//

#include "HidetDialect/Tuner/Tuner.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "HidetDialect/Support/Cancellation.h"
#include "HidetDialect/Support/DiskCache.h"
#include "Support/Errors.h"
#include "Tuner/Race.h"
#include "Tuner/Verifier.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

/// Whether the weights of the model evict each other from run to run.
static bool outgrowsCache(const Program &program) {
  double bytes = 0;
  for (unsigned buffer : program.getPhases().residents) {
    const TensorType &type = program.getPlan().buffers[buffer].type;
    bytes += double(product(type.shape).getConstant().value_or(0)) *
             getByteSize(type.dtype);
  }
  return bytes > double(program.getDevice().getInfo().cacheBytes);
}

Tuner::Tuner(Program &program, TunerOptions options)
    : program(program), plan(program.getPlan()), options(std::move(options)),
      coldInputs(plan.tasks.size()) {
  for (const Task &task : plan.tasks) {
    trials.emplace_back(task.candidates.size());
    choicesMade.push_back(task.choices);
  }
  if (!this->options.coldParameters && !outgrowsCache(program))
    return;
  for (const Step &step : plan.steps)
    for (auto [input, buffer] : llvm::enumerate(step.inputs))
      if ((program.getPhases().residents.contains(getStorage(plan, buffer)) ||
           llvm::is_contained(plan.tasks[step.task].updated, input)) &&
          !llvm::is_contained(coldInputs[step.task], input))
        coldInputs[step.task].push_back(input);
}

Expected<std::vector<unsigned>>
Tuner::getEligible(unsigned task, const Bindings &bindings) const {
  HIDET_TRY_ASSIGN(
      auto all,
      rankByCost(plan.tasks[task], program.getDevice().getInfo(), bindings));
  std::vector<unsigned> matching;
  for (unsigned candidate : all)
    if (StringRef(plan.tasks[task].candidates[candidate].schedule)
            .contains(options.schedule))
      matching.push_back(candidate);
  return matching.empty() ? all : matching;
}

std::vector<unsigned> Tuner::getUnrejected(const Job &job) const {
  std::vector<unsigned> candidates = job.candidates;
  std::erase_if(candidates, [&](unsigned candidate) {
    return trials[job.task][candidate].failure.has_value();
  });
  return candidates;
}

/// Falls back on the trusted candidate if all that were asked for are wrong.
Expected<unsigned> Tuner::getCheapest(const Job &job) const {
  if (std::vector<unsigned> left = getUnrejected(job); !left.empty())
    return left.front();
  const Task &task = plan.tasks[job.task];
  if (task.trusted && !trials[job.task][*task.trusted].failure)
    return *task.trusted;
  return makeError("no candidate of task '{0}' works", task.name);
}

/// Goes on without the candidate, unless it has taken the device down with it.
Error Tuner::reject(unsigned task, unsigned candidate, Error reason) {
  std::string message = toString(std::move(reason));
  // A trial that was cut short says nothing of the candidate.
  HIDET_TRY(checkCancelled());
  const std::string &schedule = plan.tasks[task].candidates[candidate].schedule;
  if (Error fault = program.getDevice().synchronize()) {
    llvm::consumeError(std::move(fault));
    return makeError("candidate '{0}': {1}", schedule, message);
  }
  if (options.warnings)
    *options.warnings << "warning: WRONG CANDIDATE '" << schedule
                      << "' of task '" << plan.tasks[task].name
                      << "' is not used: " << message << '\n';
  trials[task][candidate] = {.failure = std::move(message)};
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Records
//===----------------------------------------------------------------------===//

static constexpr llvm::StringLiteral kRecordKind = "tuning";
/// Changes with the key's or the record's form, and with the way of measuring.
static constexpr llvm::StringLiteral kRecordVersion = "tuning 1";

/// The eligible candidates are part of the key: a size that fails a guard must
/// not settle the choice for its neighbours that pass it.
std::string Tuner::makeRecordKey(const Job &job,
                                 const Bindings &bindings) const {
  const Task &task = plan.tasks[job.task];
  const DeviceInfo &device = program.getDevice().getInfo();
  std::string setting =
      llvm::formatv("{0} cold [{1}]", device.processors,
                    llvm::iterator_range(coldInputs[job.task]));
  SymbolSet symbols = collectSymbols(task);
  for (const auto &[name, value] : bindings.symbols)
    if (symbols.contains(name))
      setting += llvm::formatv(" {0}<=2^{1}", name, llvm::Log2_64_Ceil(value));

  llvm::SmallVector<StringRef> parts;
  for (unsigned candidate : job.candidates)
    parts.push_back(task.candidates[candidate].schedule);
  llvm::sort(parts);
  parts.append({kRecordVersion, task.key, device.model, setting});
  return hashText(parts);
}

std::optional<unsigned> Tuner::recall(const Job &job,
                                      const Bindings &bindings) {
  const Task &task = plan.tasks[job.task];
  auto saved = task.choices.find(
      describeSetting(task, program.getDevice().getInfo(), bindings));
  if (saved != task.choices.end() && options.schedule.empty() &&
      llvm::is_contained(getUnrejected(job), saved->second))
    return saved->second;

  std::string key = makeRecordKey(job, bindings);
  std::optional<std::string> schedule;
  if (auto found = records.find(key); found != records.end())
    schedule = found->second;
  else if (options.cache)
    schedule = options.cache->load(kRecordKind, key);
  for (unsigned candidate : getUnrejected(job))
    if (task.candidates[candidate].schedule == schedule)
      return candidate;
  return std::nullopt;
}

Error Tuner::remember(const Job &job, const Bindings &bindings,
                      unsigned winner) {
  std::string key = makeRecordKey(job, bindings);
  records[key] = plan.tasks[job.task].candidates[winner].schedule;
  if (options.schedule.empty())
    HIDET_TRY(keepChoice(job.task, bindings, winner));
  return options.cache ? options.cache->store(kRecordKind, key, records[key])
                       : Error::success();
}

/// Records are found only by their keys, so each task also has a list of its
/// choices, to be saved with a model. An entry is `CANDIDATE SETTING` and a
/// NUL.
static constexpr llvm::StringLiteral kChoicesKind = "choices";

std::map<std::string, unsigned> runtime::loadChoices(const DiskCache &cache,
                                                     const Task &task) {
  std::map<std::string, unsigned> choices;
  std::string list = cache.load(kChoicesKind, task.key).value_or("");
  for (StringRef entry : llvm::split(list, '\0')) {
    auto [digits, setting] = entry.split(' ');
    if (unsigned winner = 0;
        llvm::to_integer(digits, winner) && winner < task.candidates.size())
      choices[setting.str()] = winner;
  }
  return choices;
}

Error Tuner::keepChoice(unsigned task, const Bindings &bindings,
                        unsigned winner) {
  std::string setting = describeSetting(
      plan.tasks[task], program.getDevice().getInfo(), bindings);
  choicesMade[task][setting] = winner;
  if (!options.cache)
    return Error::success();
  auto choices = loadChoices(*options.cache, plan.tasks[task]);
  choices[setting] = winner;
  std::string list;
  for (const auto &[each, candidate] : choices)
    list += std::to_string(candidate) + ' ' + each + '\0';
  return options.cache->store(kChoicesKind, plan.tasks[task].key, list);
}

//===----------------------------------------------------------------------===//
// Trying candidates
//===----------------------------------------------------------------------===//

void Tuner::advance(unsigned candidates) {
  progress.done += candidates;
  if (options.onProgress)
    options.onProgress(progress.activity, progress.done, progress.total);
}

/// Loads the code of all jobs at once, which keeps all cores busy.
Error Tuner::runJobs(StringRef activity, ArrayRef<Job> jobs,
                     llvm::function_ref<Error(const Job &)> run) {
  if (jobs.empty())
    return Error::success();
  progress = {activity};
  std::vector<const Candidate *> candidates;
  for (const Job &job : jobs) {
    const Task &task = plan.tasks[job.task];
    for (unsigned candidate : job.candidates)
      candidates.push_back(&task.candidates[candidate]);
    if (task.trusted)
      candidates.push_back(&task.candidates[*task.trusted]);
    progress.total += job.candidates.size();
  }
  program.preload(candidates, [&](unsigned done, unsigned total) {
    if (options.onProgress)
      options.onProgress("loading", done, total);
  });
  advance(0);
  for (const Job &job : jobs)
    HIDET_TRY(withPlace(activity + " task '" + plan.tasks[job.task].name + "'",
                        run(job)));
  return Error::success();
}

/// Random positions would repeat, and then any of their values may be stored.
static bool isComparable(const Task &task) { return !task.updatesOutput(); }

Expected<unsigned> Tuner::findFastest(const Job &job,
                                      const Bindings &bindings) {
  const Task &task = plan.tasks[job.task];
  std::optional<Verifier> verifier;
  if (task.trusted && isComparable(task)) {
    HIDET_TRY_ASSIGN(Verifier made, Verifier::create(program, task, bindings));
    verifier.emplace(std::move(made));
  }
  HIDET_TRY_ASSIGN(Workbench bench, Workbench::create(program, task, bindings,
                                                      Workbench::Data::Normal));
  auto onFailure = [&](unsigned candidate, Error reason) {
    return reject(job.task, candidate, std::move(reason));
  };
  // Without examples, a cache is empty on the bench. That favours the trusted
  // candidate, which has the fewest threads to start.
  bool trustedMayWin = !task.updatesInput() || !task.examples.empty();
  auto isTrusted = [&](const Entrant &entrant) {
    return entrant.candidate == task.trusted;
  };

  // A wrong candidate can be so fast that the right ones are dropped before
  // they are told apart, so a race that one has won is run again without it.
  while (true) {
    std::vector<Entrant> entrants;
    for (unsigned candidate : getUnrejected(job)) {
      entrants.push_back({candidate});
      // The plain schedule can take seconds, and has just run.
      if (verifier && candidate == task.trusted)
        entrants.back().microseconds = verifier->getTrustedMicroseconds();
    }
    if (!trustedMayWin && !options.measureAll)
      std::erase_if(entrants, isTrusted);
    HIDET_TRY_ASSIGN(auto ranking, race(bench, entrants,
                                        {coldInputs[job.task],
                                         options.measureAll, onFailure}));
    for (const Entrant &entrant : ranking)
      trials[job.task][entrant.candidate].microseconds = entrant.microseconds;
    if (!trustedMayWin)
      std::erase_if(ranking, isTrusted);
    if (ranking.empty())
      return getCheapest(job);

    for (const Entrant &entrant : ranking) {
      if (!verifier || isTrusted(entrant))
        break;
      Error error =
          verifier->verify(task.candidates[entrant.candidate], /*twice=*/false);
      if (!error) {
        trials[job.task][entrant.candidate].isVerified = true;
        break;
      }
      HIDET_TRY(onFailure(entrant.candidate, std::move(error)));
    }
    if (!trials[job.task][ranking.front().candidate].failure)
      return ranking.front().candidate;
  }
}

Expected<Choices> Tuner::choose(ArrayRef<unsigned> tasks,
                                const Bindings &bindings) {
  bool isTimeable = program.getDevice().getInfo().isTimeable;
  auto isSearched = [&](const Job &job) {
    return plan.space > 0 && plan.tasks[job.task].trusted &&
           isComparable(plan.tasks[job.task]) && job.candidates.size() > 1;
  };

  Choices choices;
  std::vector<Job> jobs;
  for (unsigned task : tasks) {
    HIDET_TRY_ASSIGN(auto eligible, getEligible(task, bindings));
    Job job{task, std::move(eligible)};
    HIDET_TRY_ASSIGN(choices[task], getCheapest(job));
    if (!isTimeable || !(options.measureAll || isSearched(job)))
      continue;
    std::optional<unsigned> recorded = recall(job, bindings);
    if (recorded && !options.measureAll)
      choices[task] = *recorded;
    else
      jobs.push_back(std::move(job));
  }

  HIDET_TRY(runJobs("tuning", jobs, [&](const Job &job) -> Error {
    HIDET_TRY_ASSIGN(unsigned fastest, findFastest(job, bindings));
    advance(job.candidates.size());
    if (!isSearched(job)) {
      HIDET_TRY_ASSIGN(choices[job.task], getCheapest(job));
      return Error::success();
    }
    choices[job.task] = fastest;
    return remember(job, bindings, fastest);
  }));
  return choices;
}

Error Tuner::checkCandidates(ArrayRef<unsigned> tasks,
                             const Bindings &bindings) {
  std::vector<Job> jobs;
  for (unsigned task : tasks) {
    HIDET_TRY_ASSIGN(auto eligible, getEligible(task, bindings));
    if (isComparable(plan.tasks[task]))
      jobs.push_back({task, std::move(eligible)});
  }
  return runJobs("checking", jobs, [&](const Job &job) -> Error {
    const Task &task = plan.tasks[job.task];
    HIDET_TRY_ASSIGN(Verifier verifier,
                     Verifier::create(program, task, bindings));
    for (unsigned candidate : job.candidates) {
      if (Error error =
              verifier.verify(task.candidates[candidate], /*twice=*/true))
        HIDET_TRY(reject(job.task, candidate, std::move(error)));
      else
        trials[job.task][candidate].isVerified = true;
      advance(1);
    }
    return Error::success();
  });
}
