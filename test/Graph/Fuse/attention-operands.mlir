// RUN: hidet-opt %s --hidet-fuse=remarks -o /dev/null 2>&1 | FileCheck %s

!X = tensor<2x8x16x32xf16>
!S = tensor<2x8x16x16xf16>

// CHECK-DAG: hgraph.gather not fused with hgraph.attention: attention reads a stored mask faster
func.func @a_gathered_bias(%x: !X, %table: tensor<31xf16>, %at: tensor<16x16xi64>) -> !X {
  %bias = hgraph.gather %table, %at {axis = 0} : (tensor<31xf16>, tensor<16x16xi64>) -> tensor<16x16xf16>
  %y = hgraph.attention %x, %x, %x mask %bias {scale = 1.0} : (!X, !X, !X, tensor<16x16xf16>) -> !X
  return %y : !X
}

// CHECK-DAG: hgraph.add not fused with hgraph.attention: attention reads a stored mask faster
func.func @a_sum_of_biases(%x: !X, %a: !S, %b: !S) -> !X {
  %bias = hgraph.add %a, %b : !S
  %y = hgraph.attention %x, %x, %x mask %bias {scale = 1.0} : (!X, !X, !X, !S) -> !X
  return %y : !X
}

// CHECK-DAG: hgraph.transpose not fused with hgraph.attention: a broadcast would read it down its columns 16 times
func.func @turned_sines(%x: !X, %turned: tensor<32x16xf16>) -> !X {
  %sines = hgraph.transpose %turned [1, 0] : (tensor<32x16xf16>) -> tensor<16x32xf16>
  %q = hgraph.mul %x, %sines : (!X, tensor<16x32xf16>) -> !X
  %y = hgraph.attention %q, %x, %x {scale = 1.0} : (!X, !X, !X) -> !X
  return %y : !X
}
