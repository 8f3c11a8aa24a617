//===- Options.h - Options, as JSON -----------------------------*- C++ -*-===//

#ifndef HIDET_CAPI_RUNTIME_OPTIONS_H
#define HIDET_CAPI_RUNTIME_OPTIONS_H

#include "CAPI/Runtime/Boundary.h"
#include "HidetDialect/Support/Options.h"

namespace hidet::capi {

/// Reads the options that a function knows, and refuses all others.
class OptionReader {
public:
  explicit OptionReader(const char *text);

  /// Leaves `field` alone if the option is absent.
  template <typename T>
  OptionReader &read(StringRef name, T &field) {
    known.push_back(name);
    llvm::json::Path::Root root;
    const llvm::json::Value *value = options.get(name);
    if (value && !llvm::json::fromJSON(*value, field, root))
      fault = llvm::formatv("unsupported {0} {1}: {2}", name, *value,
                            toString(root.getError()));
    return *this;
  }
  /// Reads each row of their table into `fields`.
  template <typename Options>
  OptionReader &readTable(Options &fields) {
    for (const OptionRow<Options> &row : Options::getTable())
      std::visit(
          [&](auto field) { readRow(row.name, row.values, fields.*field); },
          row.field);
    return *this;
  }
  Error finish() const;

private:
  void readRow(StringRef name, const OptionValues &values, bool &field);
  void readRow(StringRef name, const OptionValues &values, unsigned &field);
  void readRow(StringRef name, const OptionValues &values, std::string &field);

  llvm::json::Object options;
  llvm::SmallVector<StringRef> known;
  std::string fault;
};

} // namespace hidet::capi

#endif // HIDET_CAPI_RUNTIME_OPTIONS_H
