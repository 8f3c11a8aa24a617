//===- Labels.cpp - How reports name steps and tensors --------------------===//

#include "Engine/Instruments/Labels.h"

#include "HidetDialect/Runtime/Symbols.h"

#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::StringRef;
namespace json = llvm::json;

std::string engine::describeOps(const Plan &plan, const Step &step) {
  if (step.origin.ops.empty())
    return plan.tasks[step.task].name;
  llvm::SmallVector<StringRef> names;
  std::string place;
  for (const SourceOp &op : step.origin.ops) {
    names.push_back(op.name);
    if (!op.location.empty())
      place = " at " + op.location;
  }
  // A batch of tasks may have hundreds.
  constexpr size_t kMostNames = 24;
  if (names.size() > kMostNames) {
    names.erase(names.begin() + kMostNames - 1, names.end() - 2);
    names.end()[-2] = "...";
  }
  return llvm::join(names, ", ") + place;
}

std::string engine::describeStep(const Plan &plan, const BoundStep &step) {
  return llvm::formatv("step {0} ({1})", getPosition(plan, step),
                       describeOps(plan, *step.step));
}

std::string engine::describeBuffer(const Plan &plan, unsigned buffer) {
  if (auto found = llvm::find(plan.inputs, buffer); found != plan.inputs.end())
    return describeInput(plan, found - plan.inputs.begin());
  if (plan.buffers[buffer].kind == Buffer::Kind::Parameter)
    return "weight '" + plan.buffers[buffer].name + "'";
  bool isConstant = plan.buffers[buffer].kind == Buffer::Kind::Constant;
  return (isConstant ? "constant " : "tensor ") + std::to_string(buffer);
}

json::Value engine::toJson(llvm::ArrayRef<SourceOp> ops) {
  json::Array list;
  for (const SourceOp &op : ops)
    list.push_back(json::Object{{"name", Report::toJson(op.name)},
                                {"location", Report::toJson(op.location)}});
  return list;
}

/// A quoted label that shows each of `lines` as it is.
static std::string makeLabel(llvm::ArrayRef<std::string> lines) {
  std::string label = "label=\"";
  llvm::ListSeparator separator("\\n");
  for (const std::string &line : lines) {
    label += separator;
    for (char c : json::isUTF8(line) ? line : json::fixUTF8(line)) {
      if (c == '"' || c == '\\')
        label += {'\\', c};
      else if (c == '&')
        label += "&amp;";
      else
        label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return label + '"';
}

/// Of one that uses buffers and is no dispatch.
static std::string describeCommand(const Command &command) {
  if (const auto *call = command.as<command::Call>())
    return "call " + call->name;
  if (const auto *define = command.as<command::Define>())
    return "define " + llvm::join(define->symbols, ", ");
  return command.as<command::If>()      ? "if"
         : command.as<command::While>() ? "while"
                                        : "copy";
}

void engine::drawPlan(const Plan &plan, llvm::raw_ostream &os) {
  os << "digraph model {\n  node [shape=box, fontname=sans];\n"
        "  edge [fontname=sans, fontsize=10];\n";
  // The node that makes each buffer.
  std::vector<std::string> makers(plan.buffers.size());
  auto drawEdge = [&](unsigned buffer, const std::string &user) {
    unsigned storage = getStorage(plan, buffer);
    std::string &maker = makers[storage];
    if (maker.empty()) {
      maker = "buffer" + std::to_string(storage);
      bool isInput = plan.buffers[storage].kind == Buffer::Kind::Input;
      os << llvm::formatv("  {0} [shape={1}, {2}];\n", maker,
                          isInput ? "oval" : "plain",
                          makeLabel(describeBuffer(plan, storage)));
    }
    os << llvm::formatv("  {0} -> {1} [{2}];\n", maker, user,
                        makeLabel(toString(plan.buffers[buffer].type)));
  };

  auto drawNode = [&](const std::string &node, StringRef style,
                      llvm::ArrayRef<std::string> lines,
                      llvm::ArrayRef<unsigned> reads,
                      llvm::ArrayRef<unsigned> writes) {
    os << llvm::formatv("  {0} [{1}{2}];\n", node, style, makeLabel(lines));
    for (unsigned buffer : reads)
      drawEdge(buffer, node);
    for (unsigned buffer : writes)
      makers[getStorage(plan, buffer)] = node;
  };
  auto drawStep = [&](unsigned position, StringRef style) {
    std::vector<std::string> lines{"step " + std::to_string(position)};
    for (const SourceOp &op : plan.steps[position].origin.ops)
      lines.push_back(op.name + "  " + op.location);
    BufferUses uses(plan, {command::Dispatch{position}});
    drawNode("step" + std::to_string(position), style, lines, uses.reads,
             uses.writes);
  };
  for (unsigned position : plan.loadSteps)
    drawStep(position, "style=dashed, ");
  unsigned numOthers = 0;
  forEachCommand(plan.commands, [&](const Command &command) {
    BufferUses uses(plan, command);
    if (const auto *dispatch = command.as<command::Dispatch>())
      drawStep(dispatch->step, "");
    else if (!uses.reads.empty() || !uses.writes.empty())
      drawNode("command" + std::to_string(numOthers++), "style=rounded, ",
               describeCommand(command), uses.reads, uses.writes);
  });
  for (auto [position, buffer] : llvm::enumerate(plan.outputs)) {
    std::string node = "output" + std::to_string(position);
    os << llvm::formatv("  {0} [shape=oval, label=\"output {1}\"];\n", node,
                        position);
    drawEdge(buffer, node);
  }
  os << "}\n";
}
