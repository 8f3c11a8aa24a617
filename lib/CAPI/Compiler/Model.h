//===- Model.h - What a model's handle stands for ---------------*- C++ -*-===//

#ifndef HIDET_CAPI_COMPILER_MODEL_H
#define HIDET_CAPI_COMPILER_MODEL_H

#include "Engine/Compiler/WeightSource.h"
#include "HidetDialect/Compiler/Model.h"
#include "hidet-c/Compiler.h"

struct HidetModel {
  hidet::Model model;
  /// Has only the file that was given; the model keeps its own values.
  hidet::engine::WeightSource weights;
  /// The inputs whose values the import has relied on.
  hidet::Weights fixedInputs;
  /// The absolute paths of its files.
  std::vector<std::string> paths;
};

#endif // HIDET_CAPI_COMPILER_MODEL_H
