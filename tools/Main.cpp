//===- Main.cpp - One executable for all tools ----------------------------===//
//
// The tools share nearly all their code, so they are links to one file, and the
// name that it is called by picks the tool.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Tools/Tools.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/PrettyStackTrace.h"

int main(int argc, char **argv) {
  // The default sends the user to LLVM's tracker.
  llvm::setBugReportMsg("hidet-mlir has crashed. Please report this to that "
                        "project, with the lines below.\n");
  llvm::StringRef name = llvm::sys::path::filename(argc > 0 ? argv[0] : "");
  if (name.contains("hidet-lsp-server"))
    return hidet::lspServerMain(argc, argv);
  if (name.contains("hidet-opt"))
    return hidet::optMain(argc, argv);
  if (name.contains("hidet-translate"))
    return hidet::translateMain(argc, argv);
  return hidet::runMain(argc, argv);
}
