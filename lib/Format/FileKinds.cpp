//===- FileKinds.cpp - What the first bytes of a file say -----------------===//

#include "Format/FileKinds.h"

#include "Format/SafetensorsHeader.h"
#include "Format/Zip.h"

#include "llvm/Support/ConvertUTF.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace std::string_view_literals;
using llvm::StringRef;

namespace {
struct Kind {
  std::string_view magic;
  llvm::StringLiteral description;
  size_t offset = 0;
};
} // namespace

static constexpr llvm::StringLiteral
    kPacked = "compressed or an archive: unpack it first",
    kCheckpoint = "a checkpoint of PyTorch or another pickle: export the model "
                  "to ONNX, or save its weights as safetensors",
    kOnnxText = "ONNX as text: load it with onnx.load, and save it as .onnx",
    kPage = "a web page: download the file itself";

static constexpr Kind kKinds[] = {
    {"\x1f\x8b", kPacked},
    {"\xfd\x37zXZ", kPacked},
    {"\x28\xb5\x2f\xfd", kPacked},
    {"1AY&SY", kPacked, 4},
    {"ustar\0"sv, kPacked, 257},
    {"ustar  \0"sv, kPacked, 257},
    {"\x80\x02", kCheckpoint},
    {"\x80\x04\x95", kCheckpoint},
    {"\x80\x05\x95", kCheckpoint},
    {"ir_version:", kOnnxText},
    {"<\n   ir_version", kOnnxText},
    {"{\n  \"ir_version\"", kOnnxText},
    {"<!DOCTYPE", kPage},
    {"<!doctype", kPage},
    {"<html", kPage},
    {"\x93NUMPY", "an array of NumPy"},
    {"\x89HDF", "an HDF5 file, as of Keras: export the model to ONNX"},
    {"GGUF", "a GGUF file: use the model that it was made from"},
    {"\0\0TFL3"sv, "a TensorFlow Lite model: export the model to ONNX", 2},
    {"\0\0ORTM"sv, "in ONNX Runtime's own format: use the .onnx file", 2}};

static StringRef describeKind(StringRef bytes) {
  if (startsAsSafetensors(bytes))
    return "a safetensors file";
  // The name of an archive's first member follows its header.
  if (isZip(bytes) && bytes.take_front(512).contains("/data.pkl"))
    return kCheckpoint;
  if (isZip(bytes))
    return kPacked;
  for (const auto &[magic, description, offset] : kKinds)
    if (bytes.substr(offset).starts_with(magic))
      return description;
  return "";
}

std::string runtime::revealKind(StringRef bytes) {
  StringRef kind = describeKind(bytes);
  return kind.empty() ? "" : "; it is " + kind.str();
}

std::optional<std::string> runtime::decodeMarkedText(StringRef bytes) {
  if (bytes.consume_front("\uFEFF"))
    return bytes.str();
  llvm::ArrayRef units(bytes.data(), bytes.size());
  if (std::string text; llvm::hasUTF16ByteOrderMark(units) &&
                        llvm::convertUTF16ToUTF8String(units, text))
    return text;
  return std::nullopt;
}
