//===- PlanFormat.cpp - A plan as bytes -----------------------------------===//
//
// A number or an enum is a signed LEB128. A text, a list, a map or an optional
// is its length and then its elements. A variant is the position of its type
// and then its value. A struct is the number of its fields and then those, in
// the order below.
//
// A new field goes at the end of its struct. Older files lack it and leave it
// at its default, which must mean what they meant. A new enumerator or type of
// a variant also goes last. Any other change needs a new version of the format.
//
//===----------------------------------------------------------------------===//

#include "Format/PlanFormat.h"

#include "Support/Errors.h"
#include "Support/Limits.h"

#include "llvm/Support/LEB128.h"

#include <climits>

using namespace hidet;
using namespace hidet::runtime;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// The schema
//===----------------------------------------------------------------------===//

/// `Type`, whether it is being read or written.
template <typename T, typename Type>
concept Is = std::same_as<std::remove_const_t<T>, Type>;

static auto getFields(Is<Expr::Atom> auto &x) {
  return std::tie(x.kind, x.name, x.position, x.lhs, x.rhs);
}
static auto getFields(Is<Expr::Term> auto &x) {
  return std::tie(x.coefficient, x.factors);
}
static auto getFields(Is<TensorType> auto &x) {
  return std::tie(x.dtype, x.shape);
}
static auto getFields(Is<Buffer> auto &x) {
  return std::tie(x.kind, x.type, x.name, x.bytes, x.aliasOf, x.isState);
}
static auto getFields(Is<TensorArgument> auto &x) { return std::tie(x.tensor); }
static auto getFields(Is<ScalarArgument> auto &x) { return std::tie(x.value); }
static auto getFields(Is<PixelWalk> auto &x) {
  return std::tie(x.step, x.lower, x.upper);
}
static auto getFields(Is<TensorMapArgument> auto &x) {
  return std::tie(x.tensor, x.offset, x.extents, x.strides, x.box,
                  x.swizzleBytes, x.roundsToTf32, x.walks);
}
static auto getFields(Is<Launch> auto &x) {
  return std::tie(x.image, x.kernel, x.blocks, x.threads, x.clusterSize,
                  x.sharedBytes, x.startsEarly, x.arguments);
}
static auto getFields(Is<Guard> auto &x) {
  return std::tie(x.value, x.kind, x.bound);
}
static auto getFields(Is<Candidate> auto &x) {
  return std::tie(x.schedule, x.guards, x.cost, x.scratch, x.launches);
}
static auto getFields(Is<DataCheck> auto &x) {
  return std::tie(x.kind, x.dims, x.user);
}
static auto getFields(Is<InputExample> auto &x) {
  return std::tie(x.input, x.columns, x.usedRows);
}
static auto getFields(Is<Task> auto &x) {
  return std::tie(x.name, x.key, x.inputs, x.outputs, x.candidates, x.trusted,
                  x.requirements, x.choices, x.checks, x.updated, x.examples);
}
static auto getFields(Is<SourceOp> auto &x) {
  return std::tie(x.name, x.location);
}
static auto getFields(Is<Origin> auto &x) {
  return std::tie(x.ops, x.flops, x.bytes, x.roundings, x.fractionBits,
                  x.longestSum, x.sumFractionBits);
}
static auto getFields(Is<Step> auto &x) {
  return std::tie(x.task, x.inputs, x.outputs, x.origin);
}
static auto getFields(Is<IndexCheck> auto &x) {
  return std::tie(x.buffer, x.dims, x.user);
}
static auto getFields(Is<Requirement> auto &x) {
  return std::tie(x.slacks, x.reason);
}
static auto getFields(Is<command::Allocate> auto &x) {
  return std::tie(x.buffer, x.isVariable);
}
static auto getFields(Is<command::Free> auto &x) { return std::tie(x.buffer); }
static auto getFields(Is<command::Dispatch> auto &x) {
  return std::tie(x.step);
}
static auto getFields(Is<command::Copy> auto &x) {
  return std::tie(x.from, x.to);
}
static auto getFields(Is<command::If> auto &x) {
  return std::tie(x.condition, x.taken, x.otherwise);
}
static auto getFields(Is<command::While> auto &x) {
  return std::tie(x.condition, x.body);
}
static auto getFields(Is<command::Define> auto &x) {
  return std::tie(x.symbols, x.sizes, x.user);
}
static auto getFields(Is<command::Assign> auto &x) {
  return std::tie(x.symbols, x.values, x.from, x.to);
}
static auto getFields(Is<command::Call> auto &x) {
  return std::tie(x.name, x.inputs, x.outputs);
}
static auto getFields(Is<command::Barrier> auto &) { return std::tie(); }
static auto getFields(Is<Command> auto &x) { return std::tie(x.value); }
static auto getFields(Is<Image> auto &x) { return std::tie(x.kind, x.bytes); }
static auto getFields(Is<Plan> auto &x) {
  return std::tie(x.target, x.space, x.buffers, x.inputs, x.outputs, x.tasks,
                  x.steps, x.indexChecks, x.images, x.helpers, x.name,
                  x.outputNames, x.requirements, x.loadSteps, x.commands);
}

static int64_t getLast(bool) { return 1; }
static int64_t getLast(unsigned) { return UINT_MAX; }
static DType getLast(DType) { return DType::F64; }
static Expr::Kind getLast(Expr::Kind) { return Expr::Kind::Overflow; }
static Buffer::Kind getLast(Buffer::Kind) { return Buffer::Kind::Alias; }
static DataCheck::Kind getLast(DataCheck::Kind) {
  return DataCheck::Kind::Divisor;
}
static Guard::Kind getLast(Guard::Kind) { return Guard::Kind::AtLeast; }
static Image::Kind getLast(Image::Kind) { return Image::Kind::SimulatorObject; }

using Factor = std::shared_ptr<const Expr::Atom>;
using ChoiceMap = decltype(Task::choices);

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace {
struct Writer {
  llvm::raw_ostream &os;

  template <typename T>
  void write(const T &value) {
    if constexpr (std::is_scalar_v<T>) {
      llvm::encodeSLEB128(int64_t(value), os);
    } else if constexpr (std::ranges::range<T>) {
      write(value.size());
      for (const auto &element : value)
        write(element);
    } else {
      std::apply(
          [&](const auto &...fields) {
            write(sizeof...(fields));
            (write(fields), ...);
          },
          getFields(value));
    }
  }
  void write(const std::string &text) {
    write(text.size());
    os << text;
  }
  template <typename T>
  void write(const std::optional<T> &value) {
    write(value.has_value());
    if (value)
      write(*value);
  }
  void write(const ChoiceMap::value_type &entry) {
    write(entry.first);
    write(entry.second);
  }
  template <typename... Types>
  void write(const std::variant<Types...> &variant) {
    write(variant.index());
    std::visit([&](const auto &value) { write(value); }, variant);
  }
  void write(const Expr &expr) { write(expr.getTerms()); }
  void write(const Factor &factor) { write(*factor); }
};
} // namespace

std::string runtime::encodePlan(const Plan &plan) {
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  Writer{os}.write(plan);
  return bytes;
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
/// After a fault it reads only zeros, which ends every list.
class Reader {
public:
  explicit Reader(StringRef bytes) : size(bytes.size()), rest(bytes) {}

  template <typename T>
  void read(T &value) {
    if constexpr (std::is_scalar_v<T>) {
      value = T(readNumber(0, int64_t(getLast(T()))));
    } else if constexpr (std::ranges::range<T>) {
      for (size_t left = readLength(); left > 0 && fault.empty(); --left)
        read(value.emplace_back());
    } else {
      std::apply([&](auto &...fields) { readFields(fields...); },
                 getFields(value));
    }
  }

  llvm::Error finish() {
    if (!rest.empty())
      fail("bytes are left over");
    return fault.empty() ? llvm::Error::success()
                         : llvm::createStringError(fault);
  }

private:
  void readFields(auto &...fields) {
    size_t stored = readLength();
    [[maybe_unused]] size_t position = 0;
    if (stored > sizeof...(fields))
      return fail("unsupported fields, which need a later release");
    ((position++ < stored ? read(fields) : void()), ...);
  }

  void read(int64_t &value) { value = readNumber(INT64_MIN, INT64_MAX); }
  void read(std::string &text) {
    size_t length = readLength();
    text = rest.take_front(length);
    rest = rest.drop_front(length);
  }
  template <typename T>
  void read(std::optional<T> &value) {
    if (readNumber(0, 1))
      read(value.emplace());
  }
  void read(ChoiceMap &choices) {
    for (size_t left = readLength(); left > 0 && fault.empty(); --left) {
      std::string setting;
      read(setting);
      read(choices[setting]);
    }
  }
  template <typename... Types>
  void read(std::variant<Types...> &variant) {
    const std::variant<Types...> blanks[] = {Types{}...};
    variant = blanks[readNumber(0, sizeof...(Types) - 1)];
    std::visit([&](auto &value) { read(value); }, variant);
  }
  void read(Commands &commands) {
    if (++commandDepth > limits::kNesting)
      fail("commands are nested too deeply");
    read<Commands>(commands);
    --commandDepth;
  }
  void read(Expr &expr) {
    if (++depth > limits::kNesting)
      fail("an expression is nested too deeply");
    std::vector<Expr::Term> terms;
    read(terms);
    for (Expr::Term &term : terms)
      expr = expr + Expr(std::move(term));
    --depth;
  }
  void read(std::list<Plan> &helpers) {
    if (++depth > limits::kNesting)
      fail("plans are nested too deeply");
    read<std::list<Plan>>(helpers);
    --depth;
  }
  void read(Factor &factor) {
    auto atom = std::make_shared<Expr::Atom>();
    read(*atom);
    factor = std::move(atom);
  }

  int64_t readNumber(int64_t least, int64_t most) {
    unsigned length = 0;
    const char *problem = nullptr;
    // Ten bytes hold 64 bits. On more, the decoder would shift too far.
    StringRef bytes = rest.take_front(10);
    int64_t value = llvm::decodeSLEB128(bytes.bytes_begin(), &length,
                                        bytes.bytes_end(), &problem);
    if (problem || value < least || value > most) {
      fail(problem ? problem : "a number is out of range");
      return 0;
    }
    rest = rest.drop_front(length);
    return value;
  }
  size_t readLength() {
    size_t length = readNumber(0, INT64_MAX);
    // Each element takes a byte or more.
    if (length <= rest.size())
      return length;
    fail("a list is cut off");
    return 0;
  }

  void fail(StringRef reason) {
    if (fault.empty())
      fault = llvm::formatv("at byte {0}: {1}", size - rest.size(), reason);
    rest = rest.take_back(0);
  }

  size_t size;
  StringRef rest;
  unsigned depth = 0, commandDepth = 0;
  std::string fault;
};
} // namespace

static llvm::Error migrate(Plan &plan) {
  HIDET_TRY(validateTables(plan));
  for (const Plan &helper : plan.helpers)
    HIDET_TRY(
        withPlace("helper '" + helper.name + "'", validateTables(helper)));
  migrateFromVersion1(plan);
  migrateHelpersFromVersion1(plan);
  return llvm::Error::success();
}

llvm::Expected<Plan> runtime::decodePlan(StringRef bytes, unsigned version) {
  Plan plan;
  Reader reader(bytes);
  reader.read(plan);
  HIDET_TRY(reader.finish());
  if (version == 1)
    HIDET_TRY(migrate(plan));
  HIDET_TRY(validatePlan(plan));
  return plan;
}
