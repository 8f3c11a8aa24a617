//===- ExprSyntax.cpp - Expressions in MLIR's text format -----------------===//

#include "HidetDialect/Support/ExprSyntax.h"

#include "Support/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace hidet;
using namespace mlir;

namespace {

class ExprParser {
public:
  ExprParser(AsmParser &parser, VariableParser parseVariable)
      : parser(parser), parseVariable(parseVariable) {}

  ParseResult parseSum(Expr &sum) {
    if (parseProduct(sum))
      return failure();
    while (true) {
      bool adds = succeeded(parser.parseOptionalPlus());
      if (!adds && parser.parseOptionalMinus())
        return success();
      Expr term;
      if (parseProduct(term))
        return failure();
      sum = adds ? sum + term : sum - term;
    }
  }

private:
  ParseResult parseProduct(Expr &product) {
    if (parsePrimary(product))
      return failure();
    while (true) {
      StringRef operation = "*";
      if (parser.parseOptionalStar() &&
          parser.parseOptionalKeyword(&operation,
                                      {"floordiv", "ceildiv", "mod"}))
        return success();
      SMLoc loc = parser.getCurrentLocation();
      // The sign of a divisor does not reach over the factors that follow.
      bool negates = operation != "*" && succeeded(parser.parseOptionalMinus());
      Expr rhs;
      if (parsePrimary(rhs))
        return failure();
      if (operation != "*" && rhs == 0)
        return parser.emitError(loc, "a divisor must not be 0");
      if (negates)
        rhs = rhs * -1;
      product = operation == "*"          ? product * rhs
                : operation == "floordiv" ? product / rhs
                : operation == "ceildiv"  ? ceilDiv(product, rhs)
                                          : product % rhs;
    }
  }

  ParseResult parsePrimary(Expr &result) {
    llvm::SaveAndRestore nested(depth, depth + 1);
    if (depth > limits::kNesting)
      return parser.emitError(parser.getCurrentLocation(),
                              "expression nests deeper than ")
             << limits::kNesting << " levels";
    if (succeeded(parser.parseOptionalLParen()))
      return failure(parseSum(result) || parser.parseRParen());
    if (succeeded(parser.parseOptionalMinus())) {
      if (parseProduct(result))
        return failure();
      result = result * -1;
      return success();
    }
    StringRef function;
    if (succeeded(parser.parseOptionalKeyword(&function, {"min", "max"}))) {
      Expr lhs, rhs;
      if (parser.parseLParen() || parseSum(lhs) || parser.parseComma() ||
          parseSum(rhs) || parser.parseRParen())
        return failure();
      result = function == "min" ? min(lhs, rhs) : max(lhs, rhs);
      return success();
    }
    return parseLeaf(result);
  }

  ParseResult parseLeaf(Expr &result) {
    int64_t constant = 0;
    if (OptionalParseResult parsed = parser.parseOptionalInteger(constant);
        parsed.has_value()) {
      result = constant;
      return *parsed;
    }
    if (parseVariable)
      if (OptionalParseResult parsed = parseVariable(result);
          parsed.has_value())
        return *parsed;
    std::string name;
    if (succeeded(parser.parseOptionalKeyword("lane")))
      result = Expr::lane();
    else if (succeeded(parser.parseOptionalKeyword("sms")))
      result = Expr::processors();
    else if (succeeded(parser.parseOptionalKeywordOrString(&name)))
      result = Expr::symbol(name);
    else
      return parser.emitError(parser.getCurrentLocation(),
                              "expected an integer, a name or '('");
    return success();
  }

  AsmParser &parser;
  VariableParser parseVariable;
  unsigned depth = 0;
};

} // namespace

ParseResult hidet::parseExpr(AsmParser &parser, Expr &expr,
                             VariableParser parseVariable) {
  SMLoc loc = parser.getCurrentLocation();
  if (ExprParser(parser, parseVariable).parseSum(expr))
    return failure();
  if (expr.contains(Expr::Kind::Overflow))
    return parser.emitError(loc,
                            "expression overflows 64 bits, or is too long");
  return success();
}

void hidet::printExpr(AsmPrinter &printer, const Expr &expr) {
  expr.print(printer.getStream());
}

ParseResult hidet::parseExprs(AsmParser &parser, SmallVectorImpl<Expr> &exprs) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parseExpr(parser, exprs.emplace_back());
  });
}

void hidet::printExprs(AsmPrinter &printer, ArrayRef<Expr> exprs) {
  printer << '[';
  llvm::interleaveComma(exprs, printer.getStream());
  printer << ']';
}
