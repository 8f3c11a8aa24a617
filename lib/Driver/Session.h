//===- Session.h - Calls from the standard input ----------------*- C++ -*-===//

#ifndef HIDET_DRIVER_SESSION_H
#define HIDET_DRIVER_SESSION_H

#include "Driver/Execution.h"
#include "Engine/Executable.h"

namespace hidet::driver {

struct SessionSetup {
  const Placement &placement;
  Context &context;
  /// Both are null if there is no model.
  runtime::Plan *plan = nullptr;
  engine::Executable *model = nullptr;
};

/// Answers each line of the standard input with one on the standard output.
/// docs/guide/generation.md lists the calls.
void serveSession(const SessionSetup &setup);

} // namespace hidet::driver

#endif // HIDET_DRIVER_SESSION_H
