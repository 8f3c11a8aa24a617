// If some inputs are given, the others are made up only on request.

// RUN: %setup && %models
// DEFINE: %{run} = hidet-run --device=cpu

// RUN: not %{run} pair.onnx --input a=a.npy --output-dir out 2>&1 | FileCheck %s
// RUN: %{run} pair.onnx --save pair.hidet
// RUN: not %{run} pair.hidet --input a=a.npy --output-dir out 2>&1 | FileCheck %s
// CHECK: error: no value is given for input 'b'; add --input, or --random-inputs
// RUN: not ls out
// RUN: %{run} pair.onnx --input a=a.npy --random-inputs 2>&1 | grep "'b', f32.2., is not given"

// A value that the compiler needs asks for no result.
// RUN: %{run} reshape.onnx --input shape.npz --save reshape.hidet
// RUN: not %{run} reshape.onnx --input shape.npz --output-dir out 2>&1 | grep "given for input 'x'"

// RUN: not hidet-translate --import-onnx pair.onnx --input c=a.npy 2>&1 | grep "has no input 'c'"
// RUN: not hidet-translate --import-onnx reshape.onnx --input shape.npz --input 1=shape.npz 2>&1 \
// RUN:   | grep "input 'shape' is given twice"

// RUN: printf '%%s\n' '{"call": "load", "tensor": "a", "file": "stored.npz"}' \
// RUN:   '{"call": "run", "inputs": ["a"], "outputs": ["y"]}' | %{run} pair.onnx --session \
// RUN:   | grep 'the model has 2 inputs, but got 1'
