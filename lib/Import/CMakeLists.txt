hidet_add_library(HidetImport USES_MLIR
  Builders.cpp
  Dims.cpp
  Einsum.cpp
  Evaluator.cpp
  GraphBuilder.cpp
  InputFiles.cpp
  Replacements.cpp
  Triangle.cpp
  Onnx/Elementwise.cpp
  Onnx/Extensions.cpp
  Onnx/Importer.cpp
  Onnx/Indexing.cpp
  Onnx/Layout.cpp
  Onnx/ModelFile.cpp
  Onnx/Node.cpp
  Onnx/Norms.cpp
  Onnx/OldForms.cpp
  Onnx/Operators.cpp
  Onnx/Products.cpp
  Onnx/Quantization.cpp
  Onnx/Reductions.cpp
  Onnx/Resize.cpp
  Onnx/Schema.cpp
  Onnx/Windows.cpp
  Script.cpp
  Weights.cpp
  LINK HidetFormat HidetGraphIR MLIRAsmParser MLIRFuncDialect)
