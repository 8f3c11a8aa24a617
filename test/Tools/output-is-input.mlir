// No output takes the place of an input, or of another output.

// RUN: %setup && %models && cp %linear m.mlir && mkdir out
// RUN: ln -s head.onnx soft && ln head.onnx hard && ln -s . here && cp row.npy out/output_3.npy
// RUN: cp head.onnx onnx.hidet && cp new.safetensors new.hidet && cp row.npy out/tensor_0.npy
// RUN: mkdir -p dump/builtin_module_m && cp m.mlir dump/builtin_module_m/0_first.mlir
// RUN: rm -rf %t.before && cp -a %t %t.before

// DEFINE: %{refuses} = 2>&1 | FileCheck %s
// CHECK: error: {{.*}} would overwrite {{.*}}; write to another file

// RUN: not hidet-run head.onnx --json head.onnx %{refuses}
// RUN: not hidet-run head.onnx --emit-ptx soft %{refuses}
// RUN: not hidet-run soft --draw-graph hard %{refuses}
// RUN: not hidet-run head.onnx --trace here/out/../head.onnx %{refuses}
// RUN: not hidet-run onnx.hidet --save onnx.hidet %{refuses}
// RUN: not hidet-run head.onnx --weights new.hidet --save new.hidet %{refuses}
// RUN: not hidet-run external.onnx --json w %{refuses}
// RUN: not hidet-run external.onnx --json unused %{refuses}
// RUN: not hidet-run m.mlir --weights shards/index.json --json shards/2.safetensors %{refuses}
// RUN: not hidet-run pair.onnx --input stored.npz --json stored.npz %{refuses}
// RUN: not hidet-run head.onnx --input x=out/output_3.npy --output-dir out %{refuses}
// RUN: not hidet-run head.onnx --input x=out/tensor_0.npy --dump-tensors out %{refuses}
// RUN: not hidet-run dump/builtin_module_m/0_first.mlir --dump-graph-ir dump %{refuses}
// RUN: echo '{"call": "load", "tensor": "x", "file": "row.npy"}' > %t.calls
// RUN: echo '{"call": "save", "tensor": "x", "file": "soft"}' >> %t.calls
// RUN: hidet-run head.onnx --device=cpu --session < %t.calls | grep 'would overwrite the model'

// RUN: not hidet-run head.onnx --json report --draw-graph here/report %{refuses}
// RUN: not hidet-run head.onnx --json fresh/output_0.npy --output-dir fresh %{refuses}
// RUN: not hidet-run head.onnx --json - --emit-ptx /dev/stdout %{refuses}
// RUN: hidet-run head.onnx --target=cpu --json /dev/null --draw-graph /dev/null

// RUN: not hidet-translate --import-onnx head.onnx -o hard %{refuses}
// RUN: not hidet-translate --import-onnx external.onnx --save-weights w %{refuses}
// RUN: not hidet-translate --import-onnx head.onnx -o both --save-weights both %{refuses}
// RUN: not hidet-opt m.mlir -o m.mlir %{refuses}
// RUN: not hidet-opt -o m.mlir < m.mlir %{refuses}
// RUN: not hidet-opt m.mlir --mlir-generate-reproducer m.mlir %{refuses}

// RUN: sh -c 'diff -r --no-dereference %t %t.before'

// A saved model may gain tuning choices in place.
// RUN: hidet-run head.onnx --target=cpu --save m.hidet && hidet-run m.hidet --save m.hidet
// RUN: hidet-run m.hidet --input x=row.npy | grep 105
