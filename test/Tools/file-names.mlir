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
// RUN: %{sharded} shards/marked | grep '33 23 37 27'
// RUN: %{sharded} shards/wide.json | grep '33 23 37 27'

// A folder stands for its only index, or else its only file of weights.
// RUN: not %{sharded} shards 2>&1 | grep 'but has shards/1.safetensors, shards/2.safetensors'
// RUN: cp shards/index.json shards/model.safetensors.index.json
// RUN: %{sharded} shards | grep '33 23 37 27'
// RUN: mkdir single && cp new.safetensors single && %{run} model --weights single | grep 7050

// RUN: %{run} model --weights new.npz | grep 7050
// RUN: hidet-run --device=cpu model --input x=input_0.pb | FileCheck %s
// RUN: not hidet-run model --input x=m.pb 2>&1 | grep 'm.pb: not an ONNX tensor'

// RUN: echo text > other.pb && not %{run} other.pb 2>&1 | grep 'other.pb: not an ONNX model'
