//===- Formulas.h - Functions made of simpler ones --------------*- C++ -*-===//
//
// Functions that are rare in models, so that no back end need know them. They
// stay within a few ulp over their whole domains.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_GRAPH_IR_FORMULAS_H
#define HIDET_GRAPH_IR_FORMULAS_H

#include "HidetDialect/Graph/IR/Scalar.h"

namespace hidet::graph {

/// Integers wrap. A negative power of one is 0, unless the base is 1 or -1.
Scalar power(Scalar x, Scalar y);

/// Lets `power`, a result of `exp` or `exp2`, be zero where it would be
/// subnormal in f32. That saves a GPU three instructions.
Scalar flushIf(bool condition, Scalar power);

Scalar arcsin(Scalar x);
Scalar arccos(Scalar x);
Scalar arctan(Scalar x);
Scalar hyperbolicSin(Scalar x);
Scalar hyperbolicCos(Scalar x);
Scalar arcsinh(Scalar x);
Scalar arccosh(Scalar x);
Scalar arctanh(Scalar x);

} // namespace hidet::graph

#endif // HIDET_GRAPH_IR_FORMULAS_H
