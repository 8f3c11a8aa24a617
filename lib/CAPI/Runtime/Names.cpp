//===- Names.cpp - Inputs and outputs by name -----------------------------===//

#include "CAPI/Runtime/Names.h"

#include "CAPI/Runtime/Call.h"
#include "HidetDialect/Runtime/Symbols.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

static std::string listNames(ArrayRef<std::string> names) {
  std::vector<std::string> quoted;
  for (const std::string &name : names)
    if (!name.empty())
      quoted.push_back("'" + name + "'");
  return quoted.empty() ? "none with a name" : llvm::join(quoted, ", ");
}

Expected<std::vector<size_t>> capi::findNames(StringRef kind,
                                              ArrayRef<std::string> known,
                                              ArrayRef<const char *> given) {
  std::vector<size_t> positions;
  for (StringRef name : given) {
    size_t position = llvm::find(known, name) - known.begin();
    if (name.empty() || position == known.size())
      return makeError("the model has no {0} '{1}'; it has {2}", kind, name,
                       listNames(known));
    if (llvm::is_contained(positions, position))
      return makeError("{0} '{1}' is given twice", kind, name);
    positions.push_back(position);
  }
  return positions;
}

HidetError *hidetCallCreateNamed(HidetExecutable *executable,
                                 const char *const *names,
                                 const HidetType *inputs, size_t numInputs,
                                 int32_t memory, HidetCall **result) {
  const Plan &plan = executable->executable->plan;
  std::vector<size_t> order(plan.inputs.size(), numInputs);
  std::vector<HidetType> types;
  HidetError *error = guard([&]() -> Error {
    std::vector<std::string> known, missing;
    known.reserve(plan.inputs.size());
    for (unsigned buffer : plan.inputs)
      known.push_back(plan.buffers[buffer].name);
    HIDET_TRY_ASSIGN(auto positions,
                     findNames("input", known, {names, numInputs}));
    for (auto [given, position] : llvm::enumerate(positions))
      order[position] = given;
    for (auto [position, given] : llvm::enumerate(order)) {
      if (given == numInputs)
        missing.push_back(describeInput(plan, position));
      else
        types.push_back(inputs[given]);
    }
    if (!missing.empty())
      return makeError("no value is given for {0}", llvm::join(missing, ", "));
    return Error::success();
  });
  if (!error)
    error =
        hidetCallCreate(executable, types.data(), numInputs, memory, result);
  if (!error)
    (*result)->inputOrder = std::move(order);
  return error;
}

HidetError *hidetCallFindOutput(const HidetCall *call, const char *name,
                                size_t *result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(
        auto positions,
        findNames("output", call->executable->plan.outputNames, name));
    *result = positions.front();
    return Error::success();
  });
}
