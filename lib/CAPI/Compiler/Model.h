//===- Model.h - What a model's handle stands for ---------------*- C++ -*-===//

#ifndef HIDET_CAPI_COMPILER_MODEL_H
#define HIDET_CAPI_COMPILER_MODEL_H

#include "HidetDialect/Compiler/Model.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "hidet-c/Compiler.h"

struct HidetModel {
  hidet::Model model;
  std::optional<hidet::runtime::SafetensorsFile> weights;
  /// The inputs whose values the import has relied on.
  hidet::Weights fixedInputs;
  /// The absolute paths of its files.
  std::vector<std::string> paths;
};

#endif // HIDET_CAPI_COMPILER_MODEL_H
