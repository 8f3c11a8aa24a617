//===- Placement.h - The device and the target of a run ---------*- C++ -*-===//

#ifndef HIDET_DRIVER_PLACEMENT_H
#define HIDET_DRIVER_PLACEMENT_H

#include "Engine/Compiler/Devices.h"
#include "Engine/Report.h"
#include "Engine/Workspace.h"
#include "HidetDialect/Compiler/Model.h"
#include "HidetDialect/Driver/Driver.h"

namespace hidet::driver {

struct Placement {
  std::unique_ptr<runtime::Device> device;
  /// The options under which the compiler makes code for it.
  CompileOptions compile;

  bool isSimulator() const { return engine::isSimulator(*device); }
  CompileEnvironment getEnvironment(engine::Workspace &workspace) const {
    return {.cache = &workspace.cache, .simulate = isSimulator()};
  }
};

/// Opens `--device`. `target` is that of the flag or of a lowered file, or
/// empty.
llvm::Expected<Placement> place(const RunOptions &options,
                                llvm::StringRef target, engine::Report &report);

/// The same for code that exists, and so cannot be made to suit the device.
llvm::Expected<Placement> placeCompiled(const RunOptions &options,
                                        llvm::StringRef target,
                                        engine::Report &report);

/// The target of code that is compiled but not run.
std::string chooseCodeTarget(const RunOptions &options, llvm::StringRef target,
                             engine::Report &report);

/// `target` if that is a GPU's, else that of the GPU at hand, else the default.
std::string choosePtxTarget(const RunOptions &options, llvm::StringRef target,
                            engine::Report &report);

} // namespace hidet::driver

#endif // HIDET_DRIVER_PLACEMENT_H
