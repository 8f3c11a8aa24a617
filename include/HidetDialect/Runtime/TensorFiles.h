//===- TensorFiles.h - Tensors to and from files ----------------*- C++ -*-===//
//
// The name by which programs that run models include these functions.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_TENSORFILES_H
#define HIDETDIALECT_RUNTIME_TENSORFILES_H

#include "HidetDialect/Format/TensorFiles.h" // IWYU pragma: export

#endif // HIDETDIALECT_RUNTIME_TENSORFILES_H
