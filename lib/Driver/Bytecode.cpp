//===- Bytecode.cpp - A guard around MLIR's reader of bytecode ------------===//

#include "Driver/Bytecode.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/raw_ostream.h"

#include <ctime>
#include <future>
#include <thread>

using namespace llvm;

/// Of processor time, which does not pass while a disk or a busy machine holds
/// the reader up. A whole file takes under a tenth of this.
constexpr double kLeastSeconds = 3, kSecondsPerByte = 5e-6;

void hidet::driver::readBytecodeOrExit(StringRef tool, StringRef path,
                                       uint64_t bytes,
                                       function_ref<void()> read) {
  auto exitAsDamaged = [&](StringRef symptom) {
    errs() << tool << ": error: " << path
           << ": the bytecode is damaged; MLIR's reader " << symptom << '\n';
    std::_Exit(2);
  };
  double seconds = kLeastSeconds + kSecondsPerByte * bytes;

  std::promise<void> done;
  std::thread watchdog([&, start = std::clock(), end = done.get_future()] {
    while (end.wait_for(std::chrono::milliseconds(100)) !=
           std::future_status::ready)
      if (std::clock() - start > seconds * CLOCKS_PER_SEC)
        exitAsDamaged("does not come to its end");
  });
  CrashRecoveryContext::Enable();
  if (!CrashRecoveryContext().RunSafely(read))
    exitAsDamaged("crashed on it");
  done.set_value();
  watchdog.join();
}
