//===- Feeds.cpp - The inputs of a run ------------------------------------===//

#include "Driver/Feeds.h"

#include "Format/Elements.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/RandomTensor.h"
#include "Support/Errors.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

static Expected<Bindings> parseDims(llvm::ArrayRef<std::string> dims) {
  Bindings bindings;
  for (StringRef dim : dims) {
    auto [name, digits] = dim.rsplit('=');
    int64_t value = 0;
    if (digits.getAsInteger(10, value) || value < 0)
      return makeError("--dim {0}: expected NAME=N, with N from 0 to 2^63 - 1",
                       dim);
    if (!bindings.symbols.try_emplace(name.str(), value).second)
      return makeError("--dim {0}: '{1}' is given twice", dim, name);
  }
  return bindings;
}

static Expected<HostTensor> convertInput(const Plan &plan, unsigned position,
                                         const InputFiles::Entry &entry,
                                         Report &report) {
  const HostTensor &tensor = entry.value;
  const std::string &path = entry.path;
  const TensorType &type = plan.buffers[plan.inputs[position]].type;
  DType dtype = tensor.getType().getDType();
  std::string input = describeInput(plan, position);
  if (!canStandIn(dtype, type.dtype))
    return makeError("{0}: holds {1}, but {2} is {3}", path,
                     tensor.getType().str(), input, toString(type));
  HIDET_TRY_ASSIGN(HostTensor converted,
                   withPlace(path + ", for " + input,
                             convertWithinRange(tensor, type.dtype)));
  // NumPy has no bf16, so that f32 is the usual way to give it.
  if (dtype != type.dtype && (dtype != DType::F32 || type.dtype != DType::BF16))
    report.note("{0} is converted from {1} to {2}", input, getName(dtype),
                getName(type.dtype));
  return converted;
}

static Expected<HostTensor> makeUpInput(const Plan &plan, unsigned position,
                                        const Bindings &bindings,
                                        Report &report) {
  const Buffer &buffer = plan.buffers[plan.inputs[position]];
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(buffer.type, bindings));
  report.note("{0}, {1}, is not given and is {2}",
              describeInput(plan, position), type.str(),
              isFloat(type.getDType()) ? "seeded random" : "zero");
  return makeNormalTensor(type, position);
}

/// A run on no data at all is a trial. So is one that is given only what the
/// compilation needs, unless its results are kept.
static bool mayMakeUpInputs(const InputFiles &files,
                            const RunOptions &options) {
  bool keepsResults =
      !options.outputDirectory.empty() || !options.tensorDirectory.empty();
  return options.randomInputs ||
         llvm::all_of(files.getEntries(), [&](const InputFiles::Entry &entry) {
           return entry.isFixed && !keepsResults;
         });
}

/// An input without elements needs no value.
static Error checkNoneIsForgotten(const Plan &plan,
                                  llvm::ArrayRef<const StaticType *> given,
                                  const Bindings &bindings) {
  llvm::SmallVector<std::string> missing;
  for (auto [position, buffer] : llvm::enumerate(plan.inputs))
    if (!given[position] &&
        llvm::none_of(plan.buffers[buffer].type.shape, [&](const Expr &dim) {
          return dim.evaluate(bindings) == 0;
        }))
      missing.push_back(describeInput(plan, position));
  if (missing.empty())
    return Error::success();
  return makeError("no value is given for {0}; add --input, or --random-inputs "
                   "to have one made up",
                   llvm::join(missing, ", "));
}

Expected<Inputs> driver::makeInputs(const Plan &plan, const InputFiles &files,
                                    const RunOptions &options, Report &report) {
  HIDET_TRY_ASSIGN(Bindings given, parseDims(options.dims));
  std::vector<std::string> names;
  names.reserve(plan.inputs.size());
  for (unsigned buffer : plan.inputs)
    names.push_back(plan.buffers[buffer].name);
  HIDET_TRY_ASSIGN(auto entries, files.match(names));
  std::vector<std::optional<HostTensor>> tensors(entries.size());
  llvm::SmallVector<const StaticType *> types(entries.size());
  for (auto [position, entry] : llvm::enumerate(entries)) {
    if (!entry)
      continue;
    HIDET_TRY_ASSIGN(tensors[position],
                     convertInput(plan, position, *entry, report));
    types[position] = &tensors[position]->getType();
  }

  Inputs inputs;
  Error error = bindSymbols(plan, types, given).moveInto(inputs.bindings);
  if (!mayMakeUpInputs(files, options)) {
    Error forgotten =
        checkNoneIsForgotten(plan, types, error ? given : inputs.bindings);
    error = llvm::joinErrors(std::move(error), std::move(forgotten));
  }
  if (error)
    return error;

  for (auto [position, tensor] : llvm::enumerate(tensors)) {
    if (!tensor) {
      HIDET_TRY_ASSIGN(tensor, withPlace(describeInput(plan, position),
                                         makeUpInput(plan, position,
                                                     inputs.bindings, report)));
    }
    inputs.tensors.push_back(*tensor);
  }
  return inputs;
}
