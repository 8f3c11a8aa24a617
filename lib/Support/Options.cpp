//===- Options.cpp - The table of options ---------------------------------===//
//
// The tables are never freed, since other threads may compile during the exit.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Support/Options.h"

#include "HidetDialect/Support/Architecture.h"
#include "Support/Errors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// The rows
//===----------------------------------------------------------------------===//

static OptionValues getTargets() {
  OptionValues targets;
  for (const Architecture &architecture : getArchitectures())
    targets.choices.push_back(architecture.name);
  return targets;
}

llvm::ArrayRef<OptionRow<CompileOptions>> CompileOptions::getTable() {
  using O = CompileOptions;
  static const OptionValues modes{{"mma", "tf32", "tf32x3", "simt"}};
  // clang-format off
  static const auto &table = *new std::vector<OptionRow<O>>{
      {"target", &O::target, "What the code is for", "TARGET", getTargets()},
      {"space", &O::space, "One schedule, a small search or a large one", "N",
       {{"0", "1", "2"}}},
      {"mma", &O::mma, "How products are computed that do not say", "MODE",
       modes},
      {"conv-mma", &O::convMma, "The same for convolutions, if it is to differ",
       "MODE", modes},
      {"parallel-k", &O::parallelK, "Into how many parts a long sum is split",
       "MODE", {{"default", "disabled", "search"}, {{1, 256}}}},
      {"fuse", &O::fuse, "Fuse ops into their neighbours"},
      {"fuse-attention", &O::fuseAttention,
       "Make one op of attention that is spelled out, on a GPU"},
      {"fp16", &O::fp16,
       "Run an f32 model in f16; its inputs and outputs stay f32"},
      {"fp16-reduction", &O::fp16Reduction,
       "Let products of f16 accumulate in f16"},
      {"int8-weights", &O::int8Weights,
       "Store the weights of products in 8 bits"},
      {"deterministic", &O::deterministic,
       "Let a scatter add floats in their order, also on a GPU"},
  };
  // clang-format on
  return table;
}

llvm::ArrayRef<OptionRow<ExecutableOptions>> ExecutableOptions::getTable() {
  using O = ExecutableOptions;
  static const auto &table = *new std::vector<OptionRow<O>>{
      {"cuda-graph", &O::cudaGraph, "Launch by CUDA graph"},
      {"check-indices", &O::checkIndices, "Fail on a bad index or divisor"},
      {"cache-dir", &O::cacheDirectory,
       "The cache, in place of $XDG_CACHE_HOME/hidet-mlir", "DIR"},
  };
  return table;
}

//===----------------------------------------------------------------------===//
// What follows from them
//===----------------------------------------------------------------------===//

std::string OptionValues::str() const {
  std::vector<std::string> parts(choices.begin(), choices.end());
  if (range)
    parts.push_back(
        llvm::formatv("a number from {0} to {1}", range->least, range->most));
  if (parts.size() < 2)
    return llvm::join(parts, "");
  return llvm::join(llvm::drop_end(parts), ", ") + " or " + parts.back();
}

llvm::Error OptionValues::check(StringRef option, StringRef value) const {
  unsigned number = 0;
  if (isOpen() || llvm::is_contained(choices, value) ||
      (range && !value.getAsInteger(10, number) && number >= range->least &&
       number <= range->most))
    return llvm::Error::success();
  return makeError("unsupported {0} '{1}', expected {2}", option, value, str());
}

static std::string toText(const std::string &value) { return value; }
static std::string toText(unsigned value) { return std::to_string(value); }

template <typename Options>
static std::string getText(const OptionRow<Options> &row,
                           const Options &options) {
  return std::visit([&](auto field) { return toText(options.*field); },
                    row.field);
}

template <typename Options>
std::string OptionRow<Options>::describe(const Options &defaults) const {
  std::string text = help.str(), value = getText(*this, defaults);
  if (!values.isOpen())
    text += ": " + values.str();
  bool isOff = std::holds_alternative<bool Options::*>(field) && value == "0";
  if (!value.empty() && !isOff)
    text += " (default: " + value + ")";
  return text;
}

template struct hidet::OptionRow<CompileOptions>;
template struct hidet::OptionRow<ExecutableOptions>;

llvm::Error CompileOptions::validate() const {
  const CompileOptions defaults;
  for (const OptionRow<CompileOptions> &row : getTable())
    if (std::string value = getText(row, *this);
        value != getText(row, defaults))
      HIDET_TRY(row.values.check(row.name, value));
  return llvm::Error::success();
}
