// The content of a file says what it is, whatever its name.

// RUN: %setup && %models
// DEFINE: %{run} = hidet-run --device=cpu --input x=row.npy
// RUN: cp head.onnx m.pb && %{run} m.pb | FileCheck %s
// RUN: cp head.onnx model && %{run} model --save M.HIDET | FileCheck %s
// RUN: %{run} M.HIDET | FileCheck %s
// RUN: cp M.HIDET saved.bin && %{run} saved.bin | FileCheck %s
// RUN: hidet-translate --import-onnx model --emit-bytecode -o M.MLIRBC --save-weights weights.json
// RUN: %{run} M.MLIRBC --weights weights.json | FileCheck %s
// CHECK: output 0: f32[1, 1] 105

// DEFINE: %{sharded} = hidet-run %linear --device=cpu --input x=x.npy --input 1=x.npy --weights
// RUN: cp shards/index.json shards/I.JSON && %{sharded} shards/I.JSON | grep '33 23 37 27'
// RUN: cp shards/index.json shards/index && %{sharded} shards/index | grep '33 23 37 27'

// RUN: echo text > other.pb && not %{run} other.pb 2>&1 | grep 'other.pb: not an ONNX model'
