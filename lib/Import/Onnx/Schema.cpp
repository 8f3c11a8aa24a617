//===- Schema.cpp - The messages of an ONNX file --------------------------===//
//
// A protobuf message is a list of fields, each with a number and either an
// integer or some bytes. Each `declare` gives the numbers of one message.
//
//===----------------------------------------------------------------------===//

#include "Import/Onnx/Schema.h"

#include "Support/Limits.h"

#include "llvm/Support/DataExtractor.h"

using namespace hidet::import::proto;

namespace {
enum class Wire : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

class Stream {
public:
  explicit Stream(StringRef bytes)
      : data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8) {}
  ~Stream() { llvm::consumeError(cursor.takeError()); }

  bool isGood() { return bool(cursor); }
  bool hasMore() { return isGood() && !data.eof(cursor); }
  uint64_t readNumber(Wire wire) {
    if (wire == Wire::Varint)
      return data.getULEB128(cursor);
    return wire == Wire::Fixed32 ? data.getU32(cursor) : data.getU64(cursor);
  }
  StringRef readBytes(uint64_t size) { return data.getBytes(cursor, size); }

private:
  llvm::DataExtractor data;
  llvm::DataExtractor::Cursor cursor{0};
};

/// One field of a message, which goes to the member that claims its number.
struct Field {
  uint64_t number = 0;
  Wire wire = Wire::Bytes;
  uint64_t scalar = 0;
  StringRef bytes;
  unsigned depth = 0;
  bool isGood = true;

  template <typename T>
  Field &operator()(uint64_t claimed, T &member) {
    if (claimed == number)
      store(member);
    return *this;
  }

  /// A list of numbers may come one by one, or packed into bytes.
  template <typename T>
  Field &operator()(uint64_t claimed, std::vector<T> &list, Wire entryWire) {
    if (claimed != number)
      return *this;
    if (wire == entryWire)
      list.push_back(scalar);
    Stream packed(bytes);
    while (packed.hasMore())
      list.push_back(packed.readNumber(entryWire));
    isGood = packed.isGood() && (wire == entryWire || wire == Wire::Bytes);
    return *this;
  }

  template <std::integral T>
  void store(T &member) {
    member = static_cast<T>(scalar);
    isGood = wire != Wire::Bytes;
  }
  void store(StringRef &member) {
    member = bytes;
    isGood = wire == Wire::Bytes;
  }
  template <typename T>
  void store(std::vector<T> &list) {
    store(list.emplace_back());
  }
  template <typename T>
  void store(std::optional<T> &member) {
    store(member ? *member : member.emplace());
  }
  void store(std::shared_ptr<Graph> &member);
  template <typename Message>
  void store(Message &message) {
    // Graphs nest within attributes.
    isGood = wire == Wire::Bytes && depth < hidet::limits::kNesting;
    Stream stream(bytes);
    while (isGood && stream.hasMore()) {
      Field inner = readField(stream);
      if (inner.isGood)
        declare(inner, message);
      isGood = inner.isGood;
    }
  }

  Field readField(Stream &stream) const {
    uint64_t tag = stream.readNumber(Wire::Varint);
    Field field{tag >> 3, static_cast<Wire>(tag & 7)};
    field.depth = depth + 1;
    if (field.wire == Wire::Bytes)
      field.bytes = stream.readBytes(stream.readNumber(Wire::Varint));
    else
      field.scalar = stream.readNumber(field.wire);
    field.isGood = stream.isGood() && field.number != 0 &&
                   (field.wire <= Wire::Bytes || field.wire == Wire::Fixed32);
    return field;
  }
};

void declare(Field &field, KeyValue &pair) {
  field(1, pair.key)(2, pair.value);
}

void declare(Field &field, Tensor &tensor) {
  field(1, tensor.dims, Wire::Varint)(2, tensor.dataType)(8, tensor.name);
  field(9, tensor.rawData)(13, tensor.externalData)(14, tensor.isExternal);
  field(4, tensor.entries, Wire::Fixed32)(10, tensor.entries, Wire::Fixed64);
  for (uint64_t integers : {5, 7, 11})
    field(integers, tensor.entries, Wire::Varint);
  tensor.isSegment |= field.number == 3;
}

void declare(Field &field, SparseTensor &tensor) { field(1, tensor.values); }

void declare(Field &field, Attribute &value) {
  field(1, value.name)(20, value.kind)(21, value.reference);
  field(2, value.floatBits)(3, value.integer)(4, value.text);
  field(5, value.tensor)(6, value.graph);
  field(7, value.floatsBits, Wire::Fixed32)(8, value.integers, Wire::Varint);
  // The first files did not state the kind. Its values follow the fields'
  // order.
  if (value.kind == 0 && field.number >= 2 && field.number <= 8)
    value.kind = int64_t(field.number) - 1;
}

void declare(Field &field, Node &node) {
  field(1, node.inputs)(2, node.outputs)(3, node.name)(4, node.type);
  field(5, node.attributes)(7, node.domain)(8, node.overload);
}

void declare(Field &field, Dim &dim) { field(1, dim.size)(2, dim.name); }
void declare(Field &field, Shape &shape) { field(1, shape.dims); }
void declare(Field &field, Type &type) { field(1, type.tensor); }
void declare(Field &field, Value &value) {
  field(1, value.name)(2, value.type);
}

void declare(Field &field, TensorType &type) {
  field(1, type.dataType)(2, type.shape);
}

void declare(Field &field, Graph &graph) {
  field(1, graph.nodes)(5, graph.initializers)(15, graph.sparseInitializers);
  field(11, graph.inputs)(12, graph.outputs);
}

void declare(Field &field, Opset &opset) {
  field(1, opset.domain)(2, opset.version);
}

void declare(Field &field, Function &function) {
  field(1, function.name)(10, function.domain)(13, function.overload);
  field(4, function.inputs)(5, function.outputs)(11, function.defaults);
  field(7, function.nodes)(9, function.opsets);
}

void declare(Field &field, Model &model) {
  field(1, model.version)(2, model.producer);
  field(7, model.graph)(8, model.opsets)(25, model.functions);
}

void Field::store(std::shared_ptr<Graph> &member) {
  member = std::make_shared<Graph>();
  store(*member);
}
} // namespace

template <typename Message>
static std::optional<Message> decode(StringRef bytes) {
  Field file{.bytes = bytes};
  std::optional<Message> message;
  file.store(message);
  return file.isGood ? std::move(message) : std::nullopt;
}

std::optional<Model> hidet::import::proto::decodeModel(StringRef bytes) {
  return decode<Model>(bytes);
}

std::optional<Tensor> hidet::import::proto::decodeTensor(StringRef bytes) {
  return decode<Tensor>(bytes);
}
