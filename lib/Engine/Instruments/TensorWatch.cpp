//===- TensorWatch.cpp - The values that flow through a run ---------------===//

#include "Engine/Instruments/TensorWatch.h"

#include "Engine/Instruments/Labels.h"
#include "Runtime/Transfer.h"
#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;

namespace {
struct Statistics {
  uint64_t nans = 0, infinities = 0, zeros = 0;
  /// Of the finite elements; NaN if there are none.
  double least = NAN, most = NAN, mean = NAN, deviation = NAN;
};
} // namespace

template <typename Visit>
static void forEachElement(const HostTensor &tensor, const Visit &visit) {
  uint64_t size = tensor.getType().getNumElements();
  std::vector<double> values;
  for (uint64_t first = 0; first < size; first += values.size()) {
    values.resize(std::min(HostTensor::kRunLength, size - first));
    tensor.read(first, values);
    for (double value : values)
      visit(value);
  }
}

/// Takes two passes, so that data far from zero keeps its deviation.
static Statistics summarize(const HostTensor &tensor) {
  Statistics result;
  uint64_t finite = 0;
  double least = INFINITY, most = -INFINITY;
  // Wide, so that the square of an f64 does not overflow.
  long double sum = 0, squares = 0;
  forEachElement(tensor, [&](double value) {
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? result.nans : result.infinities);
      return;
    }
    ++finite;
    result.zeros += value == 0;
    sum += value;
    least = std::min(least, value);
    most = std::max(most, value);
  });
  if (!finite)
    return result;
  long double mean = sum / finite;
  forEachElement(tensor, [&](double value) {
    if (std::isfinite(value))
      squares += (value - mean) * (value - mean);
  });
  result.least = least;
  result.most = most;
  result.mean = double(mean);
  result.deviation = double(std::sqrt(squares / finite));
  return result;
}

static constexpr const char *kRow =
    "{0,8} {1,8} {2,9} {3,10} {4,10} {5,10} {6,10}  {7}";

static void reportStatistics(const Plan &plan, unsigned buffer,
                             const StaticType &type, const Step *maker,
                             const Statistics &found, Report &report) {
  auto brief = [](double value) { return llvm::format("%.4g", value); };
  std::string name = describeBuffer(plan, buffer);
  report.printLine(kRow, found.nans, found.infinities, found.zeros,
                   brief(found.least), brief(found.most), brief(found.mean),
                   brief(found.deviation),
                   name + ": " + type.str() +
                       (maker ? " from " + describeOps(plan, *maker) : ""));
  llvm::json::Object entry{{"tensor", buffer},
                           {"name", Report::toJson(name)},
                           {"dtype", getName(type.getDType())},
                           {"shape", llvm::json::Array(type.getShape())},
                           {"nan", found.nans},
                           {"inf", found.infinities},
                           {"zero", found.zeros},
                           {"min", Report::toJson(found.least)},
                           {"max", Report::toJson(found.most)},
                           {"mean", Report::toJson(found.mean)},
                           {"std", Report::toJson(found.deviation)}};
  if (maker) {
    entry["step"] = maker - plan.steps.data();
    entry["ops"] = toJson(maker->origin.ops);
  }
  report.append("tensors", std::move(entry));
}

Error TensorWatch::watch(unsigned buffer, const DeviceTensor &tensor,
                         const Step *maker) {
  if (report && seen.empty())
    report->printLine(kRow, "NaN", "infinite", "zero", "min", "max", "mean",
                      "deviation", "tensor");
  // A loop or an update writes a buffer again, and may then bring the first
  // NaN.
  bool isNew = seen.insert(buffer).second;
  if ((!isNew && (!maker || firstNaN)) || (!report && firstNaN))
    return Error::success();
  HIDET_TRY_ASSIGN(HostTensor values, download(program.getDevice(), tensor));
  Statistics found = summarize(values);
  if (found.nans && !firstNaN)
    firstNaN = {buffer, maker};
  if (!isNew)
    return Error::success();
  if (report)
    reportStatistics(program.getPlan(), buffer, tensor.type, maker, found,
                     *report);
  if (program.getPlan().buffers[buffer].kind == Buffer::Kind::Parameter)
    return Error::success();
  return dumps.write(buffer, values);
}

Error TensorWatch::afterStep(const BoundStep &step) {
  for (auto [buffer, tensor] : llvm::zip_equal(step.step->inputs, step.inputs))
    HIDET_TRY(watch(getStorage(program.getPlan(), buffer), tensor, nullptr));
  for (auto [buffer, tensor] :
       llvm::zip_equal(step.step->outputs, step.outputs))
    HIDET_TRY(watch(getStorage(program.getPlan(), buffer), tensor, step.step));
  return Error::success();
}
