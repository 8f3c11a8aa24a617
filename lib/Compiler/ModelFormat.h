//===- ModelFormat.h - Which kind of model a file holds ---------*- C++ -*-===//

#ifndef HIDET_COMPILER_MODELFORMAT_H
#define HIDET_COMPILER_MODELFORMAT_H

#include "Format/FileKinds.h"
#include "Format/SafetensorsHeader.h"
#include "Support/Nesting.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fstream>

namespace hidet {

enum class ModelFormat : uint8_t { Text, Bytecode, Onnx, Saved };

/// The tag of `ir_version`, a model's first field, is a backspace in text.
inline bool startsAsOnnx(llvm::StringRef bytes) {
  return bytes.starts_with('\x08');
}

/// By the first bytes of the file. Its name decides only for a pipe, which can
/// be read just once, and for a damaged file, whose reader then says so.
inline ModelFormat identifyModel(llvm::StringRef path) {
  std::string start(16, '\0');
  if (llvm::sys::fs::is_regular_file(path))
    std::ifstream(path.str()).read(start.data(), std::ssize(start));
  if (runtime::startsAsSafetensors(start))
    return ModelFormat::Saved;
  if (start.starts_with("ML\xefR"))
    return ModelFormat::Bytecode;
  if (startsAsOnnx(start))
    return ModelFormat::Onnx;
  return llvm::StringSwitch<ModelFormat>(llvm::sys::path::extension(path))
      .CaseLower(".hidet", ModelFormat::Saved)
      .CaseLower(".mlirbc", ModelFormat::Bytecode)
      .CaseLower(".onnx", ModelFormat::Onnx)
      .CaseLower(".pb", ModelFormat::Onnx)
      .Default(ModelFormat::Text);
}

/// Makes a text fit for MLIR's lexer, and refuses one that would crash its
/// parser, or that it would only call malformed at the first byte.
inline llvm::Error prepareIrText(llvm::StringRef path,
                                 std::unique_ptr<llvm::MemoryBuffer> &file) {
  if (auto text = runtime::decodeMarkedText(file->getBuffer()))
    file = llvm::MemoryBuffer::getMemBufferCopy(*text,
                                                file->getBufferIdentifier());
  std::string kind = startsAsOnnx(file->getBuffer())
                         ? "; it is ONNX: convert it with hidet-translate"
                         : runtime::revealKind(file->getBuffer());
  if (!kind.empty())
    return makeError("{0}: not a model that can be read here{1}", path, kind);
  return withPlace(path, checkNesting(file->getBuffer()));
}

} // namespace hidet

#endif // HIDET_COMPILER_MODELFORMAT_H
