//===- IndexSyntax.cpp - What ops with an index have in common ------------===//

#include "Task/IR/IndexSyntax.h"

#include "HidetDialect/Support/ExprSyntax.h"
#include "HidetDialect/Task/IR/TaskOps.h"
#include "Task/IR/ModuleLayout.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace hidet;
using namespace mlir;

ParseResult
task::parseIndex(OpAsmParser &parser,
                 SmallVectorImpl<OpAsmParser::UnresolvedOperand> &variables,
                 ExprsAttr &index) {
  auto parseVariable = [&](Expr &variable) -> OptionalParseResult {
    OpAsmParser::UnresolvedOperand operand;
    OptionalParseResult parsed = parser.parseOptionalOperand(operand);
    if (!parsed.has_value() || failed(*parsed))
      return parsed;
    auto *known = llvm::find_if(variables, [&](const auto &other) {
      return other.name == operand.name && other.number == operand.number;
    });
    variable = Expr::variable(known - variables.begin());
    if (known == variables.end())
      variables.push_back(operand);
    return success();
  };
  Exprs exprs;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseExpr(parser, exprs.emplace_back(), parseVariable);
      }))
    return failure();
  index = ExprsAttr::get(parser.getContext(), exprs);
  return success();
}

void task::printIndex(OpAsmPrinter &printer, Operation *, ValueRange variables,
                      ExprsAttr index) {
  printer << '[';
  llvm::interleaveComma(index.getValue(), printer, [&](const Expr &expr) {
    expr.print(printer.getStream(),
               [&](unsigned position) { printer << variables[position]; });
  });
  printer << ']';
}

/// A kernel that has left its task knows only the symbols that its arguments
/// carry.
static LogicalResult verifyLeavesArePassed(Operation *op, const Expr &expr) {
  bool hasSymbols = expr.contains(Expr::Kind::Symbol);
  if (!hasSymbols && !expr.contains(Expr::Kind::Processors))
    return success();
  auto kernel = op->getParentOfType<FunctionOpInterface>();
  if (!kernel)
    return success();
  Exprs passed;
  for (unsigned position : llvm::seq(kernel.getNumArguments()))
    if (auto leaf =
            kernel.getArgAttrOfType<task::ExprAttr>(position, task::kLeafAttr))
      passed.push_back(leaf.getValue());
  std::optional<Expr> missing;
  expr.forEachLeaf([&](const Expr::Atom &atom) {
    bool isSymbol = atom.kind == Expr::Kind::Symbol;
    if (!isSymbol && atom.kind != Expr::Kind::Processors)
      return;
    Expr leaf = isSymbol ? Expr::symbol(atom.name) : Expr::processors();
    if (!llvm::is_contained(passed, leaf))
      missing = leaf;
  });
  if (missing)
    return op->emitOpError("needs ")
           << missing->str() << ", which no argument carries as its '"
           << task::kLeafAttr << "'";
  return success();
}

LogicalResult task::verifyExprs(Operation *op, ArrayRef<Expr> exprs,
                                ValueRange variables, bool allowsLane) {
  for (const Expr &expr : exprs) {
    bool isBound = true;
    expr.forEachLeaf([&](const Expr::Atom &leaf) {
      isBound &=
          leaf.kind != Expr::Kind::Variable || leaf.position < variables.size();
    });
    if (!isBound)
      return op->emitOpError("has ")
             << variables.size() << " variables, too few for " << expr.str();
    if (!allowsLane && expr.contains(Expr::Kind::Lane))
      return op->emitOpError("uses 'lane' outside a vector access");
    if (expr.contains(Expr::Kind::Overflow))
      return op->emitOpError("has an expression that overflows 64 bits");
    if (failed(verifyLeavesArePassed(op, expr)))
      return failure();
  }
  return success();
}

LogicalResult task::verifyIndex(Operation *op, Value memory,
                                ArrayRef<Expr> index, ValueRange variables,
                                bool allowsLane) {
  auto buffer = dyn_cast<BufferType>(memory.getType());
  size_t rank = buffer ? buffer.getShape().size()
                       : cast<SharedType>(memory.getType()).getShape().size();
  if (index.size() != rank)
    return op->emitOpError("has an index of ")
           << index.size() << " coordinates for " << memory.getType()
           << ", expected " << rank;
  if (buffer && failed(verifyExprs(op, buffer.getShape())))
    return failure();
  return verifyExprs(op, index, variables, allowsLane);
}

LogicalResult task::verifyLanes(Operation *op, Type type) {
  // Lanes are written out one by one.
  constexpr int64_t kMaxLanes = 1024;
  if (auto vector = dyn_cast<VectorType>(type);
      vector && (vector.isScalable() || getLanes(type) > kMaxLanes))
    return op->emitOpError("accesses ")
           << type << ", expected 1 to " << kMaxLanes << " lanes";
  return success();
}

LogicalResult task::verifyReadable(Operation *op, Value memory) {
  if (memory.getDefiningOp<EpilogueOp>())
    return op->emitOpError("reads an epilogue, which can only be written");
  return success();
}

LogicalResult task::verifyWritable(Operation *op, Value memory) {
  auto argument = dyn_cast<BlockArgument>(memory);
  auto task = dyn_cast_if_present<TaskOp>(
      argument ? argument.getOwner()->getParentOp() : nullptr);
  if (memory.getDefiningOp<PrologueOp>() || (task && task.isReadOnly(memory)))
    return op->emitOpError(
        "writes an input or a prologue, which can only be read");
  return success();
}

LogicalResult task::verifyYieldsNothing(Operation *op) {
  for (Region &region : op->getRegions())
    if (TypeRange types = region.front().back().getOperandTypes();
        !types.empty())
      return op->emitOpError("has a body that yields (")
             << types << "), expected ()";
  return success();
}

ParseResult task::parseBareExprs(OpAsmParser &parser, ExprsAttr &attr) {
  Exprs exprs;
  if (parseExprs(parser, exprs))
    return failure();
  attr = ExprsAttr::get(parser.getContext(), exprs);
  return success();
}

void task::printBareExprs(OpAsmPrinter &printer, Operation *, ExprsAttr attr) {
  printExprs(printer, attr.getValue());
}
