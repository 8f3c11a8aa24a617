//===- Options.cpp - Options, as JSON -------------------------------------===//

#include "CAPI/Runtime/Options.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::capi;
namespace json = llvm::json;

OptionReader::OptionReader(const char *text) {
  if (Error error = readObject(text).moveInto(options))
    fault = toString(std::move(error));
}

void OptionReader::readRow(StringRef name, const OptionValues &, bool &field) {
  read(name, field);
}

void OptionReader::readRow(StringRef name, const OptionValues &values,
                           unsigned &field) {
  int64_t number = field;
  read(name, number);
  field = number;
  if (field == number)
    return;
  OptionValues any{.range = {{0, std::numeric_limits<unsigned>::max()}}};
  fault = toString(
      (values.isOpen() ? any : values).check(name, std::to_string(number)));
}

void OptionReader::readRow(StringRef name, const OptionValues &values,
                           std::string &field) {
  if (std::optional<int64_t> number = options.getInteger(name);
      number && values.range)
    options[name] = std::to_string(*number);
  read(name, field);
}

Error OptionReader::finish() const {
  for (const auto &[name, value] : options)
    if (!llvm::is_contained(known, StringRef(name)))
      return makeError("unknown option '{0}'; the options are {1}",
                       StringRef(name), llvm::join(known, ", "));
  return fault.empty() ? Error::success() : llvm::createStringError(fault);
}

template <typename Options>
static json::Array describeTable() {
  const Options defaults;
  json::Array rows;
  for (const OptionRow<Options> &row : Options::getTable()) {
    json::Array choices;
    for (StringRef choice : row.values.choices) {
      unsigned number = 0;
      if (std::holds_alternative<unsigned Options::*>(row.field) &&
          !choice.getAsInteger(10, number))
        choices.push_back(number);
      else
        choices.push_back(choice);
    }
    json::Value range = nullptr;
    if (row.values.range)
      range = json::Array{row.values.range->least, row.values.range->most};
    auto getDefault = [&](auto field) { return json::Value(defaults.*field); };
    rows.push_back(json::Object{{"name", row.name},
                                {"help", row.help},
                                {"default", std::visit(getDefault, row.field)},
                                {"choices", std::move(choices)},
                                {"range", std::move(range)}});
  }
  return rows;
}

HidetError *hidetDescribeOptions(char **result) {
  return guard([&] {
    *result = printJson(
        json::Object{{"compile", describeTable<CompileOptions>()},
                     {"executable", describeTable<ExecutableOptions>()}});
    return Error::success();
  });
}
