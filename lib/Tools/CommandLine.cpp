//===- CommandLine.cpp - What LLVM's parser of flags lets pass ------------===//

#include "Tools/CommandLine.h"

#include "Support/Errors.h"

#include "llvm/Support/WithColor.h"

using namespace hidet;
using llvm::StringRef;
namespace cl = llvm::cl;

// A flag that is named by one of its values joins no group.
HelpFlag::HelpFlag()
    : flag(cl::values(clEnumValN(Letter::H, "h", "")), cl::ReallyHidden,
           cl::callback([](const Letter &) {
             cl::PrintHelpMessage(/*Hidden=*/false, /*Categorized=*/true);
             std::exit(0);
           })) {}

llvm::Expected<llvm::StringMap<std::string>>
hidet::readSingleFlags(int argc, char **argv) {
  llvm::SmallVector<const char *> words(argv + 1, argv + argc);
  llvm::BumpPtrAllocator allocator;
  HIDET_TRY(cl::ExpansionContext(allocator, cl::TokenizeGNUCommandLine)
                .expandResponseFiles(words));

  llvm::StringMap<std::string> values;
  for (size_t next = 0; next < words.size();) {
    StringRef word = words[next++];
    if (word == "--")
      break;
    auto [name, value] = word.ltrim('-').split('=');
    cl::Option *option = word.starts_with('-') && !name.empty()
                             ? cl::getRegisteredOptions().lookup(name)
                             : nullptr;
    if (!option)
      continue;
    if (!word.contains('='))
      value = option->getValueExpectedFlag() == cl::ValueRequired &&
                      next < words.size()
                  ? words[next++]
                  : "1";
    if (option->getNumOccurrencesFlag() == cl::ZeroOrMore)
      continue;
    StringRef flag = word.split('=').first;
    if (value.empty() && (option->ValueStr.starts_with_insensitive("file") ||
                          option->ValueStr == "DIR"))
      return makeError("{0} is given an empty name", flag);
    if (StringRef first = values.try_emplace(name, value).first->second;
        first != value)
      return makeError("{0} is given twice, as '{1}' and as '{2}'; it takes "
                       "one value",
                       flag, first, value);
  }
  return values;
}

int hidet::finish(StringRef tool, llvm::Error error) {
  if (!error)
    return 0;
  llvm::outs().flush();
  llvm::WithColor::error(llvm::errs(), tool)
      << toString(std::move(error)) << '\n';
  return 1;
}
