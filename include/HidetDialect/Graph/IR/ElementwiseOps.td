//===- ElementwiseOps.td - The table of elementwise ops ----*- tablegen -*-===//
//
// A row is all there is to an op: its syntax, verifier, reference entry and
// meaning. The formula is C++ over the `Scalar` class of Scalar.h.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_GRAPH_IR_ELEMENTWISEOPS_TD
#define HIDETDIALECT_GRAPH_IR_ELEMENTWISEOPS_TD

include "HidetDialect/Graph/IR/GraphBase.td"

// `kinds` names an `ElementKinds`, `cost` a `Cost` and `role` a `Role`. `alpha`
// is the default of an attribute of that name, if the op has one.
class Row<string mnemonic, list<string> names, string kinds, string cost,
          string formula, string meaning, string role = "Plain",
          string folder = "", string alpha = "">
    : Graph_Op<mnemonic, [Graph_InfersType, Graph_Pointwise,
                          Graph_MapsIndices<["getResultIndex"]>]> {
  defvar hasAlpha = !not(!empty(alpha));
  defvar values = !interleave(names, ", ");

  let summary = "elementwise: " # meaning;
  let description = "Each element is `" # formula # "`, for "
    # !cond(!eq(kinds, "Float") : "floats",
            !eq(kinds, "Integer") : "integers",
            !eq(kinds, "Number") : "floats and integers",
            !eq(kinds, "Bits") : "integers and `i1`",
            true : "any element type")
    # !if(!eq(role, "Predicate"), "; the result holds `i1`.", ".")
    # !if(!gt(!size(names), 1), " The operands broadcast as in NumPy.", "")
    # !if(hasAlpha, " `alpha` defaults to " # alpha # ".", "");

  let arguments = !con(
    !dag(ins, !listsplat(Graph_Tensor, !size(names)), names),
    !if(hasAlpha, (ins DefaultValuedOptionalAttr<F64Attr, alpha>:$alpha),
        (ins)));
  let results = (outs Graph_Tensor:$result);

  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<
    !dag(ins, !listsplat("::mlir::Value", !size(names)), names),
    "buildElementwise($_state, {" # values # "}, Role::" # role # ");">];
  let hasCustomAssemblyFormat = 1;
  let hasFolder = !not(!empty(folder));

  let extraClassDefinition = [{
    ParseResult $cppClass::parse(OpAsmParser &parser, OperationState &state) {
      return parsePlainOp(parser, state);
    }
    void $cppClass::print(OpAsmPrinter &printer) {
      printPlainOp(printer, *this);
    }
    Type $cppClass::inferType(Adaptor adaptor, EmitErrorFn emitError) {
      return inferElementwise(adaptor.getOperands(), ElementKinds::}] # kinds
        # ", Role::" # role # [{, emitError);
    }
    std::optional<Exprs> $cppClass::getOperandIndex(unsigned operand,
                                                    ArrayRef<Expr> index) {
      return getBroadcastSourceIndex((*this)->getOpOperand(operand), index);
    }
    std::optional<Exprs> $cppClass::getResultIndex(unsigned operand,
                                                   ArrayRef<Expr> index) {
      return getBroadcastResultIndex((*this)->getOpOperand(operand), index);
    }
    Cost $cppClass::getCost() { return Cost::}] # cost # [{; }
    Value $cppClass::buildElement(ElementBuilder &builder,
                                  ArrayRef<Expr> index) {
      }] # "auto [" # values # "] = readOperands<" # !size(names)
        # ">(builder, *this, index);"
        # !if(hasAlpha, "double alpha = getAlpha().convertToDouble();", "")
        # "return roundToResult(" # formula # ", *this); }"
    # !if(!empty(folder), "",
          "OpFoldResult $cppClass::fold(FoldAdaptor adaptor) { return "
            # folder # "; }");
}

// Arithmetic. Integers wrap.
def Graph_AddOp : Row<"add", ["x", "y"], "Number", "Cheap",
    "x + y", "sum", folder = "foldNeutral(*this, adaptor.getY(), -0.0)">;
def Graph_SubOp : Row<"sub", ["x", "y"], "Number", "Cheap",
    "x - y", "difference", folder = "foldNeutral(*this, adaptor.getY(), 0.0)">;
def Graph_MulOp : Row<"mul", ["x", "y"], "Number", "Cheap",
    "x * y", "product", folder = "foldNeutral(*this, adaptor.getY(), 1.0)">;
def Graph_DivOp : Row<"div", ["x", "y"], "Number", "Expensive",
    "x / y", "quotient; of integers, rounded toward zero, and 0 if `y` is 0",
    folder = "foldNeutral(*this, adaptor.getY(), 1.0)">;
def Graph_FloorDivOp : Row<"floor_div", ["x", "y"], "Integer", "Expensive",
    "floorDiv(x, y)", "quotient, rounded down; 0 if `y` is 0">;
def Graph_RemOp : Row<"rem", ["x", "y"], "Number", "Expensive",
    "rem(x, y)", "remainder with the sign of `x`; of integers, 0 if `y` is 0">;
def Graph_ModOp : Row<"mod", ["x", "y"], "Number", "Expensive",
    "mod(x, y)", "remainder with the sign of `y`; of integers, 0 if `y` is 0">;
def Graph_PowOp : Row<"pow", ["x", "y"], "Number", "Expensive",
    "power(x, y)", "`x` to the power of `y`; of integers, rounded toward zero",
    folder = "foldNeutral(*this, adaptor.getY(), 1.0)">;
def Graph_MaxOp : Row<"max", ["x", "y"], "Any", "Cheap",
    "max(x, y)", "the greater operand, or NaN if either is">;
def Graph_MinOp : Row<"min", ["x", "y"], "Any", "Cheap",
    "min(x, y)", "the lesser operand, or NaN if either is">;
def Graph_ClampOp : Row<"clamp", ["x", "low", "high"], "Number", "Cheap",
    "min(max(x, low), high)", "`x` within bounds, or NaN if any operand is">;
def Graph_NegOp : Row<"neg", ["x"], "Number", "Cheap",
    "-x", "negation", folder = "foldInvolution(*this)">;
def Graph_AbsOp : Row<"abs", ["x"], "Number", "Cheap",
    "abs(x)", "absolute value", folder = "foldIdempotent(*this)">;
def Graph_SignOp : Row<"sign", ["x"], "Number", "Cheap",
    "select(x > 0, x.constant(1), select(x < 0, x.constant(-1), x))",
    "-1, 0 or 1, or NaN for NaN", folder = "foldIdempotent(*this)">;

// Rounding.
def Graph_FloorOp : Row<"floor", ["x"], "Float", "Cheap",
    "floor(x)", "rounds down", folder = "foldIdempotent(*this)">;
def Graph_CeilOp : Row<"ceil", ["x"], "Float", "Cheap",
    "ceil(x)", "rounds up", folder = "foldIdempotent(*this)">;
def Graph_TruncOp : Row<"trunc", ["x"], "Float", "Cheap",
    "trunc(x)", "rounds toward zero", folder = "foldIdempotent(*this)">;
def Graph_RoundOp : Row<"round", ["x"], "Float", "Cheap",
    "roundEven(x)", "rounds to the nearest, ties to even",
    folder = "foldIdempotent(*this)">;

// Functions.
def Graph_SqrtOp : Row<"sqrt", ["x"], "Float", "Expensive",
    "sqrt(x)", "square root">;
def Graph_RsqrtOp : Row<"rsqrt", ["x"], "Float", "Expensive",
    "rsqrt(x)", "reciprocal of the square root">;
def Graph_ReciprocalOp : Row<"reciprocal", ["x"], "Float", "Expensive",
    "1 / x", "reciprocal">;
def Graph_ExpOp : Row<"exp", ["x"], "Float", "Expensive",
    "exp(x)", "e to the power of `x`">;
def Graph_Exp2Op : Row<"exp2", ["x"], "Float", "Expensive",
    "exp2(x)", "2 to the power of `x`">;
def Graph_Expm1Op : Row<"expm1", ["x"], "Float", "Expensive",
    "expm1(x)", "`exp(x) - 1`, accurate near 0">;
def Graph_LogOp : Row<"log", ["x"], "Float", "Expensive",
    "log(x)", "natural logarithm">;
def Graph_Log1pOp : Row<"log1p", ["x"], "Float", "Expensive",
    "log1p(x)", "`log(1 + x)`, accurate near 0">;
def Graph_SinOp : Row<"sin", ["x"], "Float", "Expensive",
    "sin(x)", "sine">;
def Graph_CosOp : Row<"cos", ["x"], "Float", "Expensive",
    "cos(x)", "cosine">;
def Graph_TanOp : Row<"tan", ["x"], "Float", "Expensive",
    "sin(x) / cos(x)", "tangent">;
def Graph_AsinOp : Row<"asin", ["x"], "Float", "Expensive",
    "arcsin(x)", "inverse sine">;
def Graph_AcosOp : Row<"acos", ["x"], "Float", "Expensive",
    "arccos(x)", "inverse cosine">;
def Graph_AtanOp : Row<"atan", ["x"], "Float", "Expensive",
    "arctan(x)", "inverse tangent">;
def Graph_SinhOp : Row<"sinh", ["x"], "Float", "Expensive",
    "hyperbolicSin(x)", "hyperbolic sine">;
def Graph_CoshOp : Row<"cosh", ["x"], "Float", "Expensive",
    "hyperbolicCos(x)", "hyperbolic cosine">;
def Graph_AsinhOp : Row<"asinh", ["x"], "Float", "Expensive",
    "arcsinh(x)", "inverse hyperbolic sine">;
def Graph_AcoshOp : Row<"acosh", ["x"], "Float", "Expensive",
    "arccosh(x)", "inverse hyperbolic cosine">;
def Graph_AtanhOp : Row<"atanh", ["x"], "Float", "Expensive",
    "arctanh(x)", "inverse hyperbolic tangent">;
def Graph_TanhOp : Row<"tanh", ["x"], "Float", "Expensive",
    "tanh(x)", "hyperbolic tangent">;
def Graph_ErfOp : Row<"erf", ["x"], "Float", "Expensive",
    "erf(x)", "error function">;
def Graph_ErfcOp : Row<"erfc", ["x"], "Float", "Expensive",
    "erfc(x)", "`1 - erf(x)`, accurate for large `x`">;

// Activations.
def Graph_ReluOp : Row<"relu", ["x"], "Number", "Cheap",
    "max(x, 0)", "rectified linear unit", folder = "foldIdempotent(*this)">;
def Graph_LeakyReluOp : Row<"leaky_relu", ["x"], "Float", "Cheap",
    "select(x < 0, x * alpha, x)", "ReLU with a slope below 0", alpha = "0.01">;
def Graph_EluOp : Row<"elu", ["x"], "Float", "Expensive",
    "select(x < 0, expm1(x) * alpha, x)", "exponential linear unit",
    alpha = "1.0">;
def Graph_SigmoidOp : Row<"sigmoid", ["x"], "Float", "Expensive",
    "sigmoid(x, getType())", "logistic function">;
def Graph_SiluOp : Row<"silu", ["x"], "Float", "Expensive",
    "silu(x, getType())", "`x * sigmoid(x)`">;
def Graph_GeluOp : Row<"gelu", ["x"], "Float", "Expensive",
    "x * normalCdf(x)", "Gaussian error linear unit">;
def Graph_GeluTanhOp : Row<"gelu_tanh", ["x"], "Float", "Expensive",
    "geluTanh(x, getType())",
    "`x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`">;
def Graph_SoftplusOp : Row<"softplus", ["x"], "Float", "Expensive",
    "softplus(x)", "`log(1 + exp(x))`, free of overflow">;
def Graph_MishOp : Row<"mish", ["x"], "Float", "Expensive",
    "mish(x)", "`x * tanh(softplus(x))`">;
def Graph_HardSigmoidOp : Row<"hard_sigmoid", ["x"], "Float", "Cheap",
    "hardSigmoid(x)", "`clamp(x + 3, 0, 6) / 6`">;
def Graph_HardSwishOp : Row<"hard_swish", ["x"], "Float", "Cheap",
    "x * hardSigmoid(x)", "`x * hard_sigmoid(x)`">;

// Predicates. NaN is unequal to everything, and neither less nor greater.
def Graph_EqualOp : Row<"equal", ["x", "y"], "Any", "Cheap",
    "x == y", "equality", role = "Predicate">;
def Graph_NotEqualOp : Row<"not_equal", ["x", "y"], "Any", "Cheap",
    "x != y", "inequality", role = "Predicate">;
def Graph_LessOp : Row<"less", ["x", "y"], "Any", "Cheap",
    "x < y", "strict order", role = "Predicate">;
def Graph_LessEqualOp : Row<"less_equal", ["x", "y"], "Any", "Cheap",
    "x <= y", "order", role = "Predicate">;
def Graph_GreaterOp : Row<"greater", ["x", "y"], "Any", "Cheap",
    "x > y", "strict reverse order", role = "Predicate">;
def Graph_GreaterEqualOp : Row<"greater_equal", ["x", "y"], "Any", "Cheap",
    "x >= y", "reverse order", role = "Predicate">;
def Graph_IsNanOp : Row<"is_nan", ["x"], "Float", "Cheap",
    "x != x", "test for NaN", role = "Predicate">;
def Graph_IsInfOp : Row<"is_inf", ["x"], "Float", "Cheap",
    "abs(x) == kInfinity", "test for either infinity", role = "Predicate">;

// Logic and bits.
def Graph_AndOp : Row<"and", ["x", "y"], "Bits", "Cheap",
    "x & y", "bitwise and">;
def Graph_OrOp : Row<"or", ["x", "y"], "Bits", "Cheap",
    "x | y", "bitwise or">;
def Graph_XorOp : Row<"xor", ["x", "y"], "Bits", "Cheap",
    "x ^ y", "bitwise exclusive or">;
def Graph_NotOp : Row<"not", ["x"], "Bits", "Cheap",
    "~x", "bitwise not", folder = "foldInvolution(*this)">;
def Graph_ShiftLeftOp : Row<"shift_left", ["x", "y"], "Integer", "Cheap",
    "x << y",
    "left shift; a `y` that is negative or too large shifts all bits out">;
def Graph_ShiftRightOp : Row<"shift_right", ["x", "y"], "Integer", "Cheap",
    "x >> y", "right shift that keeps the sign; `y` as in `shift_left`">;
def Graph_WhereOp : Row<"where", ["condition", "x", "y"], "Any", "Cheap",
    "select(condition, x, y)", "`x` where the `i1` condition holds, else `y`",
    role = "Condition">;

#endif // HIDETDIALECT_GRAPH_IR_ELEMENTWISEOPS_TD
