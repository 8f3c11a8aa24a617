//===- Plan.h - A compiled model, as data -----------------------*- C++ -*-===//
//
// The host side of a model is not code but a plan: buffers, the steps that
// fill them, for each step the candidates that can carry it out, and the
// commands that say when. Sizes are expressions over the model's symbols, so
// one plan serves every shape. It is the dialect `hplan`, with positions for
// values.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_FORMAT_PLAN_H
#define HIDETDIALECT_FORMAT_PLAN_H

#include "HidetDialect/Support/Expr.h"

#include "llvm/ADT/STLExtras.h"

#include <list>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace hidet::runtime {

/// A `Bool` takes one byte, which holds 0 or 1.
enum class DType : uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
};

/// Tensors are dense and row-major, and start at a multiple of this many bytes.
inline constexpr unsigned kTensorAlignment = 256;

struct TensorType {
  DType dtype;
  Exprs shape;
};

struct Buffer {
  enum class Kind : uint8_t { Input, Parameter, Constant, Computed, Alias };
  Kind kind;
  TensorType type;
  /// Of an input (empty if it has none), or of a parameter in a weights file.
  /// A computed weight has one if it is stored, and is then given as a
  /// parameter is.
  std::string name;
  /// The elements of a constant.
  std::string bytes;
  /// The earlier buffer whose bytes an alias shows in another shape. No step
  /// writes an alias.
  unsigned aliasOf = 0;
  /// Of an input: a run updates it in place.
  bool isState = false;
};

/// A kernel argument: the address of a tensor. The tensors of a candidate are
/// numbered through its task's inputs, then the outputs, then its own scratch.
struct TensorArgument {
  unsigned tensor;
};

/// A kernel argument of 64 bits.
struct ScalarArgument {
  Expr value;
};

/// How TMA walks along one spatial dim of an image, in its im2col mode: by
/// `step`, from `lower` up to the extent plus `upper`.
struct PixelWalk {
  int64_t step, lower, upper;

  bool operator==(const PixelWalk &) const = default;
};

/// A kernel argument of 128 bytes: a TMA descriptor of a strided view, which
/// reads as zero outside its extents. Lists start at the innermost dim, whose
/// stride is 1. The offset and the strides count elements.
struct TensorMapArgument {
  unsigned tensor;
  Expr offset;
  Exprs extents;
  Exprs strides;
  llvm::SmallVector<unsigned> box;
  /// 0, 32, 64 or 128.
  unsigned swizzleBytes;
  bool roundsToTf32;
  /// If there are any, the box is channels by pixels.
  llvm::SmallVector<PixelWalk, 0> walks;
};

using Argument =
    std::variant<TensorArgument, ScalarArgument, TensorMapArgument>;

/// One run of a kernel over a one-dimensional grid. No blocks, no launch.
struct Launch {
  unsigned image;
  std::string kernel;
  Expr blocks;
  unsigned threads;
  unsigned clusterSize;
  unsigned sharedBytes;
  /// The kernel itself waits for earlier ones, so it may start while they still
  /// run (programmatic dependent launch). In a plan of several steps it may
  /// read the plan's inputs before that, so there the first kernel must not.
  bool startsEarly;
  std::vector<Argument> arguments;
};

struct Guard {
  enum class Kind : uint8_t { MultipleOf, AtMost, AtLeast };
  Expr value;
  Kind kind;
  int64_t bound;
};

/// One way to compute a task.
struct Candidate {
  /// The template and its knobs, for people; unique within the task.
  std::string schedule;
  /// It may run only where all of these hold.
  std::vector<Guard> guards;
  /// The cost model's estimate, in nanoseconds.
  Expr cost;
  /// Tensors that live from its first launch to its last; not initialized.
  std::vector<TensorType> scratch;
  std::vector<Launch> launches;
};

/// A condition on integers. Kernels stay within bounds even where it fails, and
/// the run is then an error.
struct DataCheck {
  /// From `-dim` to `dim - 1`; from 0 to `dim - 1`; not 0.
  enum class Kind : uint8_t { Index, Position, Divisor };
  Kind kind;
  /// The integers meet each of these in turn. A divisor has none.
  Exprs dims;
  /// The op that uses the integers, for people.
  std::string user;
};

/// What the tuner gives a task as an input for which random data would not do,
/// such as the lengths of a cache.
struct InputExample {
  unsigned input = 0;
  /// If there are any, the elements of each row. Variable 0 is the row's
  /// number.
  Exprs columns;
  /// If given, the other examples make the task use only this much of the first
  /// dim, so the rest needs no memory.
  std::optional<Expr> usedRows;
};

struct Task {
  std::string name;
  /// A hash of all that decides the candidates: the computation, the options,
  /// the target and the build of the compiler.
  std::string key;
  std::vector<TensorType> inputs, outputs;
  std::vector<Candidate> candidates;
  /// The candidate of the plain schedule that the others are checked against.
  /// It has no guards. A plan that is not meant for tuning may lack it.
  std::optional<unsigned> trusted;
  /// Conditions on the symbols without which a run is an error, such as that a
  /// slice lies within its operand.
  std::vector<Guard> requirements;
  /// The candidates that were measured to be fastest, by `describeSetting`.
  std::map<std::string, unsigned> choices;
  /// The first scratch tensors of each candidate are the *reports* of these,
  /// two `I64` each. A kernel stores there the offset of an unfit integer plus
  /// 1, and its value.
  std::vector<DataCheck> checks;
  /// The positions, among the inputs and then the outputs, of the tensors that
  /// it updates in place. It writes only a part of such an output.
  std::vector<unsigned> updated;
  std::vector<InputExample> examples;

  bool updatesInput() const {
    return llvm::any_of(updated, [&](size_t at) { return at < inputs.size(); });
  }
  bool updatesOutput() const {
    return llvm::any_of(updated,
                        [&](size_t at) { return at >= inputs.size(); });
  }
};

/// An op of the graph.
struct SourceOp {
  /// Such as `matmul`.
  std::string name;
  /// A place in a file, or the name of an imported node; may be empty.
  std::string location;
};

/// What a step stands for. Only reports and checks read it.
struct Origin {
  /// In order.
  std::vector<SourceOp> ops;
  /// The arithmetic, and the traffic that no schedule can avoid.
  Expr flops, bytes;
  /// The number of ops that may round.
  unsigned roundings = 0;
  /// The fraction bits of the coarsest float to which an op rounds a result or
  /// an operand; 0 if there is none.
  unsigned fractionBits = 0;
  /// The terms of the longest sum, and the fraction bits of its accumulator.
  Expr longestSum;
  unsigned sumFractionBits = 0;
};

/// A task applied to buffers. An output of a step is none of its inputs.
/// A step whose outputs are all empty is skipped.
struct Step {
  unsigned task;
  std::vector<unsigned> inputs, outputs;
  Origin origin;
};

/// A `DataCheck` of indices that the host makes after a run. Only code that was
/// compiled into a file of version 1 has these.
struct IndexCheck {
  unsigned buffer;
  Exprs dims;
  std::string user;
};

/// A run is an error if one of `slacks` is negative.
struct Requirement {
  Exprs slacks;
  /// For people.
  std::string reason;
};

struct Command;
using Commands = std::vector<Command>;

/// The ops of `hplan` have the details. Numbers are positions of buffers,
/// unless they say otherwise.
namespace command {
struct Allocate {
  unsigned buffer;
  /// It has no memory until an `Assign` gives it some.
  bool isVariable = false;
};
struct Free {
  unsigned buffer;
};
/// Each step has one, unless it runs at load.
struct Dispatch {
  unsigned step;
};
/// The next kernel does not start early.
struct Barrier {};
struct Copy {
  unsigned from, to;
};
struct If {
  unsigned condition;
  Commands taken, otherwise;
};
struct While {
  unsigned condition;
  Commands body;
};
struct Define {
  std::vector<std::string> symbols;
  unsigned sizes;
  /// For people.
  std::string user;
};
/// Each of `to` gets new memory.
struct Assign {
  std::vector<std::string> symbols;
  Exprs values;
  std::vector<unsigned> from, to;
};
struct Call {
  std::string name;
  std::vector<unsigned> inputs, outputs;
};
} // namespace command

struct Command {
  std::variant<command::Allocate, command::Free, command::Dispatch,
               command::Barrier, command::Copy, command::If, command::While,
               command::Define, command::Assign, command::Call, Requirement>
      value;

  /// Null if it is of another kind.
  template <typename Kind>
  const Kind *as() const {
    return std::get_if<Kind>(&value);
  }
};

struct Image {
  enum class Kind : uint8_t {
    Ptx,
    /// An object file for this host. A kernel is `void(void **arguments,
    /// int64_t block)`, where each entry points to the value of an argument.
    HostObject,
    /// An object file of GPU kernels that calls into the simulator.
    SimulatorObject,
  };
  Kind kind;
  std::string bytes;
};

struct Plan {
  /// `sm_80`, `sm_86`, `sm_89`, `sm_90a` or `cpu`.
  std::string target;
  /// The search space it was compiled with. At 0, candidates are chosen by
  /// their costs and nothing is measured.
  unsigned space = 0;
  std::vector<Buffer> buffers;
  /// Positions in `buffers`. An output may be any buffer, and may repeat.
  std::vector<unsigned> inputs, outputs;
  std::vector<Task> tasks;
  std::vector<Step> steps;
  std::vector<IndexCheck> indexChecks;
  std::vector<Image> images;
  /// Small plans that the runtime runs beside this one, such as a decoder's
  /// sampler. Each has a name, which says what it does.
  std::list<Plan> helpers;
  std::string name;
  /// One for each output, which may be empty or repeat; or none at all.
  std::vector<std::string> outputNames;
  /// Those that the inputs alone decide. Any other is a command.
  std::vector<Requirement> requirements;
  /// The positions of the steps that prepare weights, in order.
  std::vector<unsigned> loadSteps;
  /// What a run does.
  Commands commands;

  /// Empty if the output has no name.
  llvm::StringRef getOutputName(size_t position) const {
    return outputNames.empty() ? llvm::StringRef() : outputNames[position];
  }
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_FORMAT_PLAN_H
