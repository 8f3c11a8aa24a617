//===- Elements.h - Checking and converting a user's data -------*- C++ -*-===//

#ifndef HIDET_FORMAT_ELEMENTS_H
#define HIDET_FORMAT_ELEMENTS_H

#include "HidetDialect/Format/Tensor.h"

namespace hidet::runtime {

/// Fails if `bytes` hold what is no value of the type.
llvm::Error checkElements(DType dtype, llvm::StringRef bytes);

/// Floats stand in for floats, and integers for wider or narrower ones.
bool canStandIn(DType from, DType to);

/// Converts a tensor that can stand in for one of `dtype`. Floats are rounded.
/// Fails if an element is beyond the range of `dtype`.
llvm::Expected<HostTensor> convertWithinRange(const HostTensor &tensor,
                                              DType dtype);

} // namespace hidet::runtime

#endif // HIDET_FORMAT_ELEMENTS_H
