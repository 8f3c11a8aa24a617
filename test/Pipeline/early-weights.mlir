// RUN: hidet-run %s --target=sm_90a --cache-dir=%t.cache --emit-ptx=- | FileCheck %s
// RUN: hidet-run %s --target=sm_80 --cache-dir=%t.cache --emit-ptx=- | not grep prefetch
// RUN: hidet-run %s --device=sim --target=sm_90a --random-weights --cache-dir=%t.cache --check

// The norm prefetches its scale.
// CHECK-LABEL: .entry hidet_rms_norm
// CHECK:         cp.async.bulk.prefetch.L2
// CHECK:         griddepcontrol.wait

// The product starts to copy its weights and prefetches its bias. Rows come after the wait.
// CHECK-LABEL: .entry hidet_matmul_add
// CHECK:         cp.async.bulk.tensor
// CHECK:         cp.async.bulk.prefetch.L2
// CHECK:         griddepcontrol.wait
// CHECK:         cp.async.bulk.tensor

!X = tensor<256x512xf16>
!Y = tensor<256x1030xf16>

func.func @main(%x: !X) -> !Y {
  %scale = hgraph.parameter "scale" : tensor<512xf16>
  %w = hgraph.parameter "w" : tensor<1030x512xf16>
  %bias = hgraph.parameter "bias" : tensor<1030xf16>
  %0 = hgraph.rms_norm %x, %scale {axis = 1, epsilon = 1.0e-5} : (!X, tensor<512xf16>) -> !X
  %1 = hgraph.matmul %0, %w {transpose_b} : (!X, tensor<1030x512xf16>) -> !Y
  %2 = hgraph.add %1, %bias : (!Y, tensor<1030xf16>) -> !Y
  return %2 : !Y
}
