//===- Session.h - Calls from the standard input ----------------*- C++ -*-===//

#ifndef HIDET_DRIVER_SESSION_H
#define HIDET_DRIVER_SESSION_H

#include "HidetDialect/Compiler/Model.h"
#include "HidetDialect/Runtime/Executor.h"
#include "Support/FileUses.h"

namespace hidet::driver {

struct SessionSetup {
  runtime::Device &device;
  std::string target;
  CompileEnvironment environment;
  bool record;
  /// What no call may overwrite.
  const FileUses &files;
  /// Both are null if there is no model.
  runtime::Plan *plan = nullptr;
  runtime::Executor *executor = nullptr;
};

/// Answers each line of the standard input with one on the standard output.
/// docs/guide/generation.md lists the calls.
void serveSession(const SessionSetup &setup);

} // namespace hidet::driver

#endif // HIDET_DRIVER_SESSION_H
