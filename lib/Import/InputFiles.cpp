//===- InputFiles.cpp - The tensors that --input gives --------------------===//

#include "Import/InputFiles.h"

#include "HidetDialect/Format/TensorFiles.h"
#include "Import/Onnx/ModelFile.h"
#include "Support/Errors.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Expected;
using llvm::StringRef;

Expected<InputFiles> InputFiles::read(ArrayRef<std::string> flags) {
  InputFiles files;
  for (StringRef flag : flags) {
    auto [key, path] = flag.split('=');
    if (llvm::sys::fs::exists(flag)
            ? !flag.ends_with_insensitive(".npy")
            : !flag.contains('=') && flag.ends_with_insensitive(".npz")) {
      HIDET_TRY_ASSIGN(auto arrays, readNpz(flag));
      for (auto &[name, value] : arrays)
        files.entries.push_back({name, flag.str(), std::move(value), true});
      continue;
    }
    if (key.empty() || path.empty())
      return makeError("--input {0}: expected NAME=FILE.npy or FILE.npz", flag);
    HIDET_TRY_ASSIGN(HostTensor value,
                     path.ends_with_insensitive(".pb")
                         ? import::ModelFile::readLoneTensor(path)
                         : readNpy(path, key));
    files.entries.push_back({key.str(), path.str(), std::move(value)});
  }
  return files;
}

std::vector<std::string> InputFiles::getPaths() const {
  auto paths = llvm::map_range(entries, std::mem_fn(&Entry::path));
  return {paths.begin(), paths.end()};
}

static std::optional<unsigned> getPosition(const InputFiles::Entry &entry) {
  StringRef digits = entry.key;
  unsigned position = 0;
  if (entry.isFromArchive)
    digits.consume_front("arr_");
  if (digits.getAsInteger(10, position))
    return std::nullopt;
  return position;
}

Expected<std::vector<const InputFiles::Entry *>>
InputFiles::match(ArrayRef<std::string> names) const {
  auto describe = [&](size_t position) {
    return "input " + (names[position].empty() ? std::to_string(position)
                                               : "'" + names[position] + "'");
  };
  auto describeStray = [&](const Entry &entry) {
    auto known = llvm::map_range(llvm::seq(names.size()), describe);
    return makeError("{0}the model has no input '{1}'; it has {2}",
                     entry.isFromArchive ? entry.path + ": " : "", entry.key,
                     names.empty() ? "none" : llvm::join(known, ", "));
  };

  std::vector<const Entry *> matches(names.size());
  const Entry *stray = nullptr;
  for (const Entry &entry : entries) {
    size_t position = llvm::find(names, entry.key) - names.begin();
    if (position == names.size())
      position = getPosition(entry).value_or(names.size());
    if (position >= names.size() && !entry.isFromArchive)
      return describeStray(entry);
    if (position >= names.size())
      stray = &entry;
    else if (std::exchange(matches[position], &entry))
      return makeError("{0} is given twice", describe(position));
  }
  if (stray && llvm::is_contained(matches, nullptr))
    return describeStray(*stray);
  return matches;
}

InputFiles::Entry *InputFiles::find(StringRef name, unsigned position) {
  auto found = std::ranges::find(entries, name, &Entry::key);
  if (found == entries.end())
    found = std::ranges::find(entries, position, getPosition);
  return found == entries.end() ? nullptr : &*found;
}

InputSource InputFiles::getSource() {
  auto getValue = [this](StringRef name, unsigned position,
                         bool) -> Expected<std::optional<HostTensor>> {
    Entry *entry = find(name, position);
    if (!entry)
      return std::nullopt;
    entry->isFixed = true;
    return entry->value;
  };
  auto getExample = [this](StringRef name, unsigned position) {
    Entry *entry = find(name, position);
    return entry ? entry->value.getType().getShape() : ArrayRef<int64_t>();
  };
  return {getValue, getExample};
}
