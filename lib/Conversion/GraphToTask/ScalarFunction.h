//===- ScalarFunction.h - Ops of rank 0, on scalars -------------*- C++ -*-===//

#ifndef HIDET_LIB_CONVERSION_GRAPHTOTASK_SCALARFUNCTION_H
#define HIDET_LIB_CONVERSION_GRAPHTOTASK_SCALARFUNCTION_H

#include "mlir/IR/Region.h"

namespace hidet {

/// Fills `region` with what `function` does to scalars. That block has only
/// elementwise ops and constants of rank 0.
void buildScalarFunction(mlir::Block &function, mlir::Region &region);

} // namespace hidet

#endif // HIDET_LIB_CONVERSION_GRAPHTOTASK_SCALARFUNCTION_H
