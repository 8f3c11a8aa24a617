//===- Options.cpp - What a user can ask of the compiler ------------------===//

#include "HidetDialect/Pipelines/Options.h"
#include "HidetDialect/Support/Architecture.h"

#include "llvm/ADT/STLExtras.h"

using namespace hidet;

static llvm::Error reject(llvm::StringRef option, const llvm::Twine &value,
                          const llvm::Twine &allowed) {
  return llvm::createStringError("unsupported " + option + " '" + value +
                                 "', expected " + allowed);
}

llvm::Error CompileOptions::validate() const {
  if (!findArchitecture(target))
    return reject("target", target, listTargets(/*withHost=*/true));
  if (space > 2)
    return reject("space", llvm::Twine(space), "0, 1 or 2");
  auto isMode = [](llvm::StringRef mode) {
    return llvm::is_contained({"mma", "tf32", "tf32x3", "simt"}, mode);
  };
  constexpr llvm::StringLiteral kModes = "mma, tf32, tf32x3 or simt";
  if (!isMode(mma))
    return reject("mma", mma, kModes);
  if (!convMma.empty() && !isMode(convMma))
    return reject("conv-mma", convMma, kModes);
  unsigned parts = 0;
  if (!llvm::is_contained({"default", "disabled", "search"}, parallelK) &&
      (llvm::StringRef(parallelK).getAsInteger(10, parts) || parts < 1 ||
       parts > 256))
    return reject("parallel-k", parallelK,
                  "default, disabled, search or a number from 1 to 256");
  return llvm::Error::success();
}
