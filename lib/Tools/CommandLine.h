//===- CommandLine.h - What LLVM's parser of flags lets pass ----*- C++ -*-===//

#ifndef HIDET_TOOLS_COMMANDLINE_H
#define HIDET_TOOLS_COMMANDLINE_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace hidet {

/// Takes the place of LLVM's `-h`, which may open a group of letters. Any
/// unknown flag that begins with an h, as our passes do, would print the help
/// and succeed. It must exist while the command line is parsed.
class HelpFlag {
public:
  HelpFlag();

private:
  enum class Letter : uint8_t { None, H };
  llvm::cl::opt<Letter> flag;
};

/// Gives the values of the flags that are no lists, from a command line that
/// LLVM has accepted. Fails where that drops something: if such a flag has two
/// values, or the name of a file is empty, as from a variable that is not set.
llvm::Expected<llvm::StringMap<std::string>> readSingleFlags(int argc,
                                                             char **argv);

/// Prints the error, if there is one, and gives the tool's exit code.
int finish(llvm::StringRef tool, llvm::Error error);

} // namespace hidet

#endif // HIDET_TOOLS_COMMANDLINE_H
