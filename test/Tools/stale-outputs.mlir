// A folder of outputs keeps none of an earlier run, and all else.

// RUN: %setup && mkdir out
// DEFINE: %{flags} = --device=cpu --output-dir out --dump-tensors out --dump-graph-ir dump
// RUN: cp x.npy out/output_01.npy && touch out/output_1.npy.bak out/output_best.npy out/notes
// RUN: hidet-run %s %{flags} --fuse=0 && ls out/output_2.npy out/tensor_4.npy
// RUN: touch dump/builtin_module_no-symbol-name/notes.mlir
// RUN: echo 'func.func @main(%%x: tensor<f32>) -> tensor<f32> { return %%x : tensor<f32> }' > same.mlir
// RUN: hidet-run same.mlir %{flags}

// RUN: env LC_ALL=C ls out | FileCheck %s --match-full-lines --implicit-check-not=npy
// CHECK: notes
// CHECK-NEXT: output_0.npy
// CHECK-NEXT: output_01.npy
// CHECK-NEXT: output_1.npy.bak
// CHECK-NEXT: output_best.npy
// RUN: not grep -r tanh dump && ls dump/*/notes.mlir

!t = tensor<4xf32>
func.func @main(%x: !t) -> (!t, !t, !t) {
  %0 = hgraph.tanh %x : !t
  %1 = hgraph.tanh %0 : !t
  %2 = hgraph.tanh %1 : !t
  %3 = hgraph.tanh %2 : !t
  return %1, %2, %3 : !t, !t, !t
}
