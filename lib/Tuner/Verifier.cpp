//===- Verifier.cpp - Holding candidates to the trusted one ---------------===//

#include "Tuner/Verifier.h"

#include "Runtime/Comparison.h"
#include "Support/Errors.h"

#include <cmath>

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;

/// A NaN in every float type.
static constexpr uint8_t kPoison = 0xff;
/// Finite, so that it shows where a NaN or a -1 is the right result.
static constexpr uint8_t kOtherPoison = 0x5a;

/// One unit in the last place of the coarsest type that the task touches. For
/// f32 that is tf32, to which its mode may round what a prologue computed.
static double getTolerance(llvm::ArrayRef<StaticType> types) {
  constexpr double kTf32Epsilon = 0x1p-10;
  double tolerance = getEpsilon(DType::F32);
  for (const StaticType &type : types)
    tolerance = std::max(tolerance, type.getDType() == DType::F32
                                        ? kTf32Epsilon
                                        : getEpsilon(type.getDType()));
  return tolerance;
}

/// Sums in f16 are not exact even on dyadic data. Tensor cores round them once
/// for every 16 terms.
static double getSumError(const Plan &plan, const Task &task,
                          const Bindings &bindings) {
  for (const Step &step : plan.steps) {
    const Origin &origin = step.origin;
    if (&plan.tasks[step.task] == &task && origin.sumFractionBits)
      return std::exp2(-double(origin.sumFractionBits)) *
             std::sqrt(
                 double(origin.longestSum.evaluate(bindings).value_or(0)) / 16);
  }
  return 0;
}

Expected<Verifier> Verifier::create(Program &program, const Task &task,
                                    const Bindings &bindings) {
  if (!task.trusted)
    return makeError("it has no trusted candidate to compare with; compile "
                     "with --space=1 or 2");
  HIDET_TRY_ASSIGN(Workbench bench, Workbench::create(program, task, bindings,
                                                      Workbench::Data::Dyadic));
  HIDET_TRY_ASSIGN(auto trusted,
                   bench.run(task.candidates[*task.trusted], kOtherPoison));
  double tolerance = std::max(getTolerance(bench.getTypes()),
                              getSumError(program.getPlan(), task, bindings));
  return Verifier(std::move(bench), std::move(trusted), tolerance);
}

Error Verifier::runAndCompare(const Candidate &candidate, bool twice) {
  HIDET_TRY_ASSIGN(auto first, bench.run(candidate, kPoison));
  for (auto [position, actual, expected] :
       llvm::enumerate(first.outputs, trusted.outputs))
    if (Comparison comparison = compare(actual, expected);
        !comparison.isWithin(tolerance))
      return makeError("output {0}: {1}", position, comparison.str());
  if (!twice)
    return Error::success();

  HIDET_TRY_ASSIGN(auto second, bench.run(candidate, kOtherPoison));
  for (auto [position, again, before] :
       llvm::enumerate(second.outputs, first.outputs))
    if (again.getBytes() != before.getBytes())
      return makeError("output {0} has other bits in a second run: {1}",
                       position, compare(again, before).str());
  return Error::success();
}

Error Verifier::verify(const Candidate &candidate, bool twice) {
  Error error = runAndCompare(candidate, twice);
  // A wrong candidate may have written anywhere. A device that can no longer be
  // written to fails its next call as well.
  if (error)
    llvm::consumeError(bench.fillInputs());
  return error;
}
