//===- Profile.cpp - The time of each kernel ------------------------------===//
//
// Events around one launch would measure little but the launch. So a step is
// repeated for some milliseconds within one recording, at the point of the run
// at which it has its real inputs. Steps of one task take the time of the
// first.
//
//===----------------------------------------------------------------------===//

#include "Engine/Instruments/Profile.h"

#include "Engine/Instruments/Benchmark.h"
#include "Engine/Instruments/Floor.h"
#include "Engine/Instruments/Labels.h"
#include "Support/Errors.h"
#include "Support/WriteFile.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
namespace json = llvm::json;

namespace {
struct Sample {
  const BoundStep *step;
  const Kernel *kernel;
  double microseconds;
  /// The first kernel of a step has these figures of the whole step.
  std::optional<double> teraflops, gigabytes, floor, overFloor;
};

struct Profiler final : Instrument {
  Profiler(Device &device, Rates rates) : device(device), rates(rates) {}

  Error beforeRun(const Bindings &current) override {
    return afterDefinition(current);
  }
  Error afterDefinition(const Bindings &current) override {
    bindings = current;
    timesOfTasks.clear();
    return Error::success();
  }

  /// A later kernel of a step may rely on the earlier ones having just run, so
  /// its time is what it adds to them.
  Error measure(const BoundStep &step, std::vector<double> &times) {
    std::vector<Work> calls;
    double time = 0;
    for (const KernelCall &call : step.calls) {
      calls.emplace_back(call);
      HIDET_TRY_ASSIGN(double longer, measureCalls(device, calls));
      times.push_back(std::max(longer - time, 0.0));
      time += times.back();
    }
    return Error::success();
  }

  Error afterStep(const BoundStep &step) override {
    // Of a loop, the first turn is timed.
    if (!seen.insert(step.step).second)
      return Error::success();
    std::vector<double> &times = timesOfTasks[step.task];
    if (times.empty())
      HIDET_TRY(measure(step, times));
    for (auto [call, time] : llvm::zip_equal(step.calls, times))
      samples.push_back({&step, call.kernel, time});
    double time = llvm::sum_of(times);
    total += time;
    const Origin &origin = step.step->origin;
    if (time <= 0 || origin.ops.empty())
      return Error::success();
    auto getRate = [&](const Expr &amount, double unit) {
      return double(amount.evaluate(bindings).value_or(0)) / time / unit;
    };
    Sample &first = samples[samples.size() - times.size()];
    first.teraflops = getRate(origin.flops, 1e6);
    first.gigabytes = getRate(origin.bytes, 1e3);
    if (double floor = rates.getFloor(step, bindings); floor > 0) {
      first.floor = floor;
      first.overFloor = time / floor;
    }
    return Error::success();
  }

  Device &device;
  Rates rates;
  Bindings bindings;
  std::map<const Task *, std::vector<double>> timesOfTasks;
  std::set<const Step *> seen;
  std::vector<Sample> samples;
  double total = 0;
};
} // namespace

static std::string formatRate(const char *format, std::optional<double> rate) {
  return rate ? llvm::formatv(format, *rate).str() : "";
}

static json::Array listTypes(llvm::ArrayRef<DeviceTensor> tensors) {
  json::Array types;
  for (const DeviceTensor &tensor : tensors)
    types.push_back(tensor.type.str());
  return types;
}

Error engine::profile(Program &program, Executor &executor,
                      llvm::StringRef tracePath, Report &report) {
  HIDET_TRY_ASSIGN(Rates rates, Rates::measure(program.getDevice()));
  Profiler profiler(program.getDevice(), rates);
  HIDET_TRY(executor.launch(&profiler));

  const Plan &plan = program.getPlan();
  constexpr const char *kRow = "{0,4} {1,10} {2,6} {3,8} {4,8} {5,7}  {6}: {7}";
  report.printLine(kRow, "step", "us", "share", "TFLOP/s", "GB/s", "x floor",
                   "ops", "schedule");
  report.json["profile"] = json::Array();
  json::Array events;
  double start = 0;
  for (const auto &[step, kernel, time, teraflops, gigabytes, floor,
                    overFloor] : profiler.samples) {
    double share = time > 0 ? time / profiler.total : 0;
    report.printLine(
        kRow, getPosition(plan, *step), formatRate("{0:f2}", time),
        formatRate("{0:p1}", share), formatRate("{0:f3}", teraflops),
        formatRate("{0:f1}", gigabytes), formatRate("{0:f1}", overFloor),
        describeOps(plan, *step->step), step->candidate->schedule);
    json::Object entry{{"step", getPosition(plan, *step)},
                       {"kernel", Report::toJson(kernel->name)},
                       {"schedule", Report::toJson(step->candidate->schedule)},
                       {"ops", toJson(step->step->origin.ops)},
                       {"inputs", listTypes(step->inputs)},
                       {"outputs", listTypes(step->outputs)},
                       {"us", time},
                       {"floor_us", Report::toJson(floor)},
                       {"over_floor", Report::toJson(overFloor)},
                       {"share", share},
                       {"tflops", Report::toJson(teraflops)},
                       {"gbytes_per_second", Report::toJson(gigabytes)}};
    events.push_back(json::Object{{"name", Report::toJson(kernel->name)},
                                  {"cat", "kernel"},
                                  {"ph", "X"},
                                  {"pid", 0},
                                  {"tid", 0},
                                  {"ts", std::exchange(start, start + time)},
                                  {"dur", time},
                                  {"args", json::Object(entry)}});
    report.append("profile", std::move(entry));
  }
  MemoryUse memory = executor.getMemoryUse();
  report.printLine("profile: {0:f2} us in {1} kernels", profiler.total,
                   profiler.samples.size());
  report.printLine("memory: weights {0:n} bytes; arena {1:n}, for live tensors "
                   "of at most {2:n}",
                   memory.weights, memory.arena, memory.peakLive);
  if (tracePath.empty())
    return Error::success();
  return writeFile(tracePath, [&](llvm::raw_ostream &os) {
    os << json::Value(json::Object{{"traceEvents", std::move(events)},
                                   {"displayTimeUnit", "ns"}})
       << '\n';
  });
}
