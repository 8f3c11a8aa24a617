//===- Report.h - What a run tells its user ---------------------*- C++ -*-===//

#ifndef HIDET_ENGINE_REPORT_H
#define HIDET_ENGINE_REPORT_H

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace hidet::engine {

/// Each finding is given twice: as text at once, and for the JSON file.
struct Report {
  llvm::raw_ostream &text;
  llvm::json::Object json;
  /// Checks that failed. They fail the run only after all has been reported.
  std::vector<std::string> failures;

  template <typename... Ts>
  void printLine(const char *format, Ts &&...values) {
    text << llvm::formatv(format, std::forward<Ts>(values)...) << '\n';
    text.flush();
  }

  template <typename... Ts>
  void note(const char *format, Ts &&...values) {
    std::string message = llvm::formatv(format, std::forward<Ts>(values)...);
    llvm::errs() << "note: " << message << '\n';
    append("notes", toJson(message));
  }

  void append(llvm::StringLiteral list, llvm::json::Value value) {
    json.try_emplace(list, llvm::json::Array())
        .first->second.getAsArray()
        ->push_back(std::move(value));
  }

  /// JSON has only Unicode text and finite numbers.
  static llvm::json::Value toJson(llvm::StringRef text) {
    return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  }
  static llvm::json::Value toJson(std::optional<double> number) {
    if (number && std::isfinite(*number))
      return *number;
    return nullptr;
  }
};

} // namespace hidet::engine

#endif // HIDET_ENGINE_REPORT_H
