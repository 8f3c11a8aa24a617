//===- Feeds.cpp - The inputs and weights of a run ------------------------===//

#include "Driver/Feeds.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Elements.h"
#include "Runtime/RandomTensor.h"
#include "Support/Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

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

static Expected<unsigned> findInput(const Plan &plan, StringRef name) {
  llvm::SmallVector<std::string> known;
  for (auto [position, buffer] : llvm::enumerate(plan.inputs)) {
    if (plan.buffers[buffer].name == name)
      return position;
    known.push_back(describeInput(plan, position));
  }
  unsigned position = 0;
  if (!name.getAsInteger(10, position) && position < plan.inputs.size())
    return position;
  return makeError("the model has no input '{0}'; it has {1}", name,
                   known.empty() ? "none" : llvm::join(known, ", "));
}

/// Fills the entry of `tensors` that `NAME=FILE` names.
static Error readInput(const Plan &plan, StringRef assignment,
                       std::vector<std::optional<HostTensor>> &tensors,
                       Report &report) {
  auto [name, path] = assignment.split('=');
  if (name.empty() || path.empty())
    return makeError("--input {0}: expected NAME=FILE.npy", assignment);
  HIDET_TRY_ASSIGN(unsigned position, findInput(plan, name));
  if (tensors[position])
    return makeError("{0} is given twice", describeInput(plan, position));
  HIDET_TRY_ASSIGN(HostTensor tensor, readNpy(path));

  const TensorType &type = plan.buffers[plan.inputs[position]].type;
  DType dtype = tensor.getType().getDType();
  std::string input = describeInput(plan, position);
  if (!canStandIn(dtype, type.dtype))
    return makeError("{0}: holds {1}, but {2} is {3}", path,
                     tensor.getType().str(), input, toString(type));
  HIDET_TRY_ASSIGN(tensors[position],
                   withPlace(path + ", for " + input,
                             convertWithinRange(tensor, type.dtype)));
  // NumPy has no bf16, so that f32 is the usual way to give it.
  if (dtype != type.dtype && (dtype != DType::F32 || type.dtype != DType::BF16))
    report.note("{0} is converted from {1} to {2}", input, getName(dtype),
                getName(type.dtype));
  return Error::success();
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

Expected<Inputs> driver::makeInputs(const Plan &plan, const RunOptions &options,
                                    Report &report) {
  HIDET_TRY_ASSIGN(Bindings given, parseDims(options.dims));
  std::vector<std::optional<HostTensor>> tensors(plan.inputs.size());
  for (StringRef assignment : options.inputs)
    HIDET_TRY(readInput(plan, assignment, tensors, report));

  llvm::SmallVector<const StaticType *> types;
  for (const std::optional<HostTensor> &tensor : tensors)
    types.push_back(tensor ? &tensor->getType() : nullptr);
  Inputs inputs;
  HIDET_TRY_ASSIGN(inputs.bindings, bindSymbols(plan, types, given));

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

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

Error WeightSource::open(const Plan &plan) {
  if (!options.weights.empty() && !file) {
    HIDET_TRY_ASSIGN(file, SafetensorsFile::open(options.weights));
  }
  llvm::SmallVector<std::string> missing;
  for (unsigned buffer : splitPhases(plan).given)
    if (const std::string &name = plan.buffers[buffer].name;
        !isInFile(name) && !builtIn.contains(name))
      missing.push_back("'" + name + "'");
  if (missing.empty() || options.randomWeights)
    return Error::success();
  if (file)
    return makeError("{0}: missing weights: {1}", options.weights,
                     llvm::join(missing, ", "));
  return makeError("missing weights: {0}; give --weights FILE.safetensors or "
                   "--random-weights",
                   llvm::join(missing, ", "));
}

Expected<HostTensor> WeightSource::get(const Buffer &buffer) {
  HIDET_TRY_ASSIGN(StaticType type, StaticType::get(buffer.type, {}));
  if (!isInFile(buffer.name)) {
    if (auto found = builtIn.find(buffer.name); found != builtIn.end())
      return found->second;
    // With which transformers are initialized; it keeps activations near 1.
    constexpr double kDeviation = 0.02;
    madeUp.insert(buffer.name);
    return makeNormalTensor(type, llvm::xxh3_64bits(buffer.name), kDeviation);
  }
  HIDET_TRY_ASSIGN(HostTensor tensor, file->read(buffer.name));
  DType from = tensor.getType().getDType(), to = type.getDType();
  if (tensor.getType().getShape() != type.getShape() || !canStandIn(from, to))
    return makeError("{0} has {1}, but the model needs {2}", options.weights,
                     tensor.getType().str(), type.str());
  if (from == to)
    return tensor;
  conversions[{from, to}].insert(buffer.name);
  Expected<HostTensor> converted = convertWithinRange(tensor, to);
  tensor.evict();
  return converted;
}

Expected<HostTensor> WeightSource::operator()(const Buffer &buffer) {
  return withPlace(llvm::Twine("weight '") + buffer.name + "'", get(buffer));
}

void WeightSource::summarize(Report &report) {
  if (std::exchange(isSummarized, true))
    return;
  if (!madeUp.empty())
    report.note("weights that are seeded random: {0}", madeUp.size());
  for (const auto &[types, names] : conversions)
    report.note("weights converted from {0} to {1}: {2}", getName(types.first),
                getName(types.second), names.size());
}
