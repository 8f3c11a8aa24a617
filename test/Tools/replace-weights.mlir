// All that --weights gives takes effect, or it is an error.

// RUN: %setup && %models
// DEFINE: %{run} = hidet-run --device=cpu --input x=row.npy

// An ONNX model is imported for the new values, so those that are built in change, too.
// RUN: %{run} head.onnx --weights new.safetensors --check | grep 'f32.1, 1. 7050$'
// RUN: %{run} head.onnx --weights bias.safetensors 2>&1 | FileCheck %s --check-prefix=KEPT
// KEPT-DAG: weights that bias.safetensors lacks, and that stay the model's own: 1
// KEPT-DAG: f32[1, 1] 7005{{$}}
// RUN: %{run} external.onnx --weights new.safetensors | grep 'f32.1, 1. 7050$'
// RUN: hidet-run --device=cpu masked.onnx --weights mask.safetensors | grep 'f32.. 34$'
// RUN: not %{run} head.onnx --weights wide-bias.safetensors 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: tensor 'b': wide-bias.safetensors has f32[2], but the model needs f32[1]

// A name may match nothing only if no weight is left that it could be meant for.
// RUN: %{run} head.onnx --weights more.safetensors | grep 'f32.1, 1. 7050$'
// RUN: not %{run} head.onnx --weights misspelt.safetensors 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: misspelt.safetensors: the model has no weight to replace by 'bais'; the file lacks 'b'
// RUN: not hidet-run %linear --dim rows=1 --random-weights --weights bias.safetensors \
// RUN:   --weights w.safetensors 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: --weights is given twice, as 'bias.safetensors' and as 'w.safetensors'
// RUN: not hidet-run %linear --dim rows=1 --random-weights --weights mask.safetensors 2>&1 \
// RUN:   | grep "no weight to replace by 'count', 'mask'; the file lacks 'b', 'w'"
// RUN: not %{run} head.onnx --weights= 2>&1 | grep 'weights is given an empty name'

// A graph remembers what was built in, also when it is lowered.
// RUN: hidet-translate --import-onnx head.onnx -o head.mlir
// RUN: hidet-opt head.mlir --hidet-pipeline=target=cpu -o lowered.mlir
// RUN: %{run} lowered.mlir --weights old-bias.safetensors | grep 'f32.1, 1. 150$'
// RUN: not %{run} head.mlir --weights new.safetensors 2>&1 | FileCheck %s -DNAME=b
// RUN: not %{run} lowered.mlir --weights new.safetensors 2>&1 | FileCheck %s -DNAME=b
// RUN: not hidet-run masked.onnx --weights half-mask.safetensors 2>&1 | FileCheck %s -DNAME=mask
// CHECK: the graph has other values built in for '[[NAME]]'

// RUN: %{run} head.onnx --save head.hidet
// RUN: not %{run} head.hidet --weights new.safetensors 2>&1 | grep "no weight to replace by 'b'"

// A weight that has decided a shape is built into its other uses, too.
// RUN: %{run} resized.onnx --weights scales.safetensors | grep 'f32.. 36$'
// RUN: %{run} resized.onnx --save resized.hidet | grep 'f32.. 18$'
// RUN: not %{run} resized.hidet --weights scales.safetensors 2>&1 | grep "replace by 'scales'"
