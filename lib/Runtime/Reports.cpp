//===- Reports.cpp - How a failed check reaches the host ------------------===//

#include "Runtime/Reports.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;

namespace {
struct alignas(kTensorAlignment) Report {
  /// Counts from 1.
  uint64_t number;
  int64_t value;
};
} // namespace

static int64_t getDim(const Exprs &dims, uint64_t offset,
                      const Bindings &bindings) {
  return dims[offset % dims.size()].evaluate(bindings).value_or(0);
}

static Error describe(const DataCheck &check, uint64_t offset, int64_t value,
                      const Bindings &bindings) {
  if (check.kind == DataCheck::Kind::Divisor)
    return makeError("{0} divides an integer by 0, at element {1} of its "
                     "divisor",
                     check.user, offset);
  return makeError("{0} has the index {1}, at element {2} of its indices, "
                   "which is out of range for a dim of {3}",
                   check.user, value, offset,
                   getDim(check.dims, offset, bindings));
}

llvm::Expected<std::unique_ptr<Reports>> Reports::create(const Plan &plan,
                                                         Device &device) {
  auto result = std::make_unique<Reports>(plan, device);
  for (const Step &step : plan.steps) {
    result->firsts.push_back(result->checks.size());
    llvm::append_range(result->checks,
                       llvm::make_pointer_range(plan.tasks[step.task].checks));
  }
  size_t count = result->checks.size();
  if (count == 0)
    return result;
  HIDET_TRY_ASSIGN(result->reports,
                   device.allocateMapped(count * sizeof(Report)));
  std::fill_n(static_cast<Report *>(result->reports.onHost.get()), count,
              Report{});
  HIDET_TRY_ASSIGN(result->captured,
                   Allocation::create(device, sizeof(Report)));
  HIDET_TRY(device.fill(result->captured.getAddress(), 0, sizeof(Report)));
  return result;
}

void Reports::place(const Step &step, llvm::MutableArrayRef<Address> scratch,
                    bool isCaptured) const {
  size_t next = firsts[&step - plan.steps.data()];
  for (Address &address :
       scratch.take_front(plan.tasks[step.task].checks.size()))
    address = isCaptured ? captured.getAddress()
                         : reports.address + next++ * sizeof(Report);
}

std::vector<Address> Reports::getAddresses(bool isCaptured) const {
  if (isCaptured && !checks.empty())
    return {captured.getAddress()};
  std::vector<Address> addresses(checks.size());
  for (auto [position, address] : llvm::enumerate(addresses))
    address = reports.address + position * sizeof(Report);
  return addresses;
}

Error Reports::take(const Bindings &bindings) {
  Report *begin = static_cast<Report *>(reports.onHost.get()),
         *end = begin + checks.size();
  Report *found = std::find_if(
      begin, end, [](const Report &report) { return report.number != 0; });
  if (found == end)
    return Error::success();
  // A loop that is still queued must find the report, or it may never end.
  HIDET_TRY(device.synchronize());
  Error error = describe(*checks[found - begin], found->number - 1,
                         found->value, bindings);
  std::fill(found, end, Report{});
  return error;
}

Error runtime::checkOnHost(const IndexCheck &check, const HostTensor &indices,
                           const Bindings &bindings) {
  std::vector<double> values(indices.getType().getNumElements());
  indices.read(0, values);
  for (auto [offset, index] : llvm::enumerate(values)) {
    auto dim = double(getDim(check.dims, offset, bindings));
    if (index < -dim || index >= dim)
      return describe({DataCheck::Kind::Index, check.dims, check.user}, offset,
                      int64_t(std::clamp(index, -0x1p62, 0x1p62)), bindings);
  }
  return Error::success();
}
