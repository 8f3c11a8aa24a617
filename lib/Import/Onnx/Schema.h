//===- Schema.h - The messages of an ONNX file ------------------*- C++ -*-===//
//
// The part of `onnx.proto` that inference needs. Texts and raw data are views
// into the file's bytes. Code that `protoc` generates would copy every weight,
// stop at 2 GiB, and know only the fields of the distribution's older schema.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_IMPORT_ONNX_SCHEMA_H
#define HIDET_IMPORT_ONNX_SCHEMA_H

#include "llvm/ADT/StringRef.h"

#include <memory>
#include <optional>
#include <vector>

namespace hidet::import::proto {

using llvm::StringRef;

struct Graph;

struct KeyValue {
  StringRef key, value;
};

struct Tensor {
  StringRef name;
  int64_t dataType = 0;
  std::vector<int64_t> dims;
  std::optional<StringRef> rawData;
  /// Of any of the typed lists; each holds an element in its low bytes.
  std::vector<uint64_t> entries;
  std::vector<KeyValue> externalData;
  bool isExternal = false, isSegment = false;
};

struct SparseTensor {
  Tensor values;
};

struct Attribute {
  enum Kind : uint8_t {
    Float = 1,
    Int,
    String,
    TensorValue,
    GraphValue,
    Floats,
    Ints
  };

  StringRef name;
  /// The attribute of the enclosing function's call that this one stands for.
  StringRef reference;
  int64_t kind = 0;
  /// The value is in the one field that `kind` names.
  uint32_t floatBits = 0;
  int64_t integer = 0;
  StringRef text;
  Tensor tensor;
  std::shared_ptr<Graph> graph;
  std::vector<uint64_t> floatsBits;
  std::vector<int64_t> integers;
  /// A script's float, which is not rounded to 32 bits. No file has one.
  std::optional<double> number;
};

struct Node {
  StringRef name, type, domain, overload;
  std::vector<StringRef> inputs, outputs;
  std::vector<Attribute> attributes;
};

struct Dim {
  int64_t size = -1;
  StringRef name;
};

struct Shape {
  std::vector<Dim> dims;
};

struct TensorType {
  int64_t dataType = 0;
  std::optional<Shape> shape;
};

struct Type {
  /// Absent for sequences, maps and optionals.
  std::optional<TensorType> tensor;
};

struct Value {
  StringRef name;
  Type type;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Tensor> initializers;
  std::vector<SparseTensor> sparseInitializers;
  std::vector<Value> inputs, outputs;
};

struct Opset {
  StringRef domain;
  int64_t version = 0;
};

struct Function {
  StringRef name, domain, overload;
  std::vector<StringRef> inputs, outputs;
  /// The values of the attributes that a call leaves out.
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  std::vector<Opset> opsets;
};

struct Model {
  /// Of the file's format.
  int64_t version = 0;
  StringRef producer;
  std::optional<Graph> graph;
  std::vector<Opset> opsets;
  std::vector<Function> functions;
};

/// Nothing if the bytes are malformed. Unknown fields are skipped.
std::optional<Model> decodeModel(StringRef bytes);
std::optional<Tensor> decodeTensor(StringRef bytes);

} // namespace hidet::import::proto

#endif // HIDET_IMPORT_ONNX_SCHEMA_H
