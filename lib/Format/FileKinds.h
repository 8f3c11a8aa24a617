//===- FileKinds.h - What the first bytes of a file say ---------*- C++ -*-===//

#ifndef HIDET_FORMAT_FILEKINDS_H
#define HIDET_FORMAT_FILEKINDS_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace hidet::runtime {

/// For a reader to add to its refusal of a file: "; it is" and the kind of the
/// file, with what to do about it. Empty unless that is a well-known one.
std::string revealKind(llvm::StringRef bytes);

/// The plain UTF-8 of a text that begins with a byte order mark, as those of
/// editors and shells on Windows do. Nothing for any other file.
std::optional<std::string> decodeMarkedText(llvm::StringRef bytes);

} // namespace hidet::runtime

#endif // HIDET_FORMAT_FILEKINDS_H
