//===- ModelFormat.h - Which kind of model a file holds ---------*- C++ -*-===//

#ifndef HIDET_COMPILER_MODELFORMAT_H
#define HIDET_COMPILER_MODELFORMAT_H

#include "Runtime/SafetensorsHeader.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fstream>

namespace hidet {

enum class ModelFormat : uint8_t { Text, Bytecode, Onnx, Saved };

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
  // The tag of `ir_version`, a model's first field, is a backspace in text.
  if (start.starts_with('\x08'))
    return ModelFormat::Onnx;
  return llvm::StringSwitch<ModelFormat>(llvm::sys::path::extension(path))
      .CaseLower(".hidet", ModelFormat::Saved)
      .CaseLower(".mlirbc", ModelFormat::Bytecode)
      .CaseLower(".onnx", ModelFormat::Onnx)
      .CaseLower(".pb", ModelFormat::Onnx)
      .Default(ModelFormat::Text);
}

} // namespace hidet

#endif // HIDET_COMPILER_MODELFORMAT_H
