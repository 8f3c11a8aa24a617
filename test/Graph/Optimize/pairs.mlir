// RUN: hidet-opt %s --split-input-file --hidet-pair-columns=remarks --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @gate
// CHECK:      hgraph.transpose {{.*}} [1, 0, 2] : (tensor<2x8x32xbf16>)
// CHECK:      hgraph.matmul {{.*}}hgraph.paired{{.*}} -> tensor<4x8xi32>
// CHECK-NOT:  hgraph.slice
func.func @gate(%x: tensor<4x32xbf16>) -> tensor<4x8xbf16> {
  %w = hgraph.parameter "w" : tensor<16x32xbf16>
  // expected-remark @below {{hgraph.matmul paired for its gate}}
  %y = hgraph.matmul %x, %w {transpose_b} : (tensor<4x32xbf16>, tensor<16x32xbf16>) -> tensor<4x16xbf16>
  %g = hgraph.slice %y starts [0, 0] sizes [4, 8] : (tensor<4x16xbf16>) -> tensor<4x8xbf16>
  %u = hgraph.slice %y starts [0, 8] sizes [4, 8] : (tensor<4x16xbf16>) -> tensor<4x8xbf16>
  %s = hgraph.silu %g : tensor<4x8xbf16>
  %z = hgraph.mul %s, %u : tensor<4x8xbf16>
  return %z : tensor<4x8xbf16>
}

// -----

// CHECK-LABEL: @weights_are_an_input
// CHECK-NOT:  hgraph.paired
func.func @weights_are_an_input(%x: tensor<4x32xbf16>, %w: tensor<32x16xbf16>) -> tensor<4x8xbf16> {
  // expected-remark @below {{not paired for its gate: it is no product of an input and weights}}
  %y = hgraph.matmul %x, %w : (tensor<4x32xbf16>, tensor<32x16xbf16>) -> tensor<4x16xbf16>
  %g = hgraph.slice %y starts [0, 0] sizes [4, 8] : (tensor<4x16xbf16>) -> tensor<4x8xbf16>
  %u = hgraph.slice %y starts [0, 8] sizes [4, 8] : (tensor<4x16xbf16>) -> tensor<4x8xbf16>
  %z = hgraph.mul %g, %u : tensor<4x8xbf16>
  return %z : tensor<4x8xbf16>
}

// -----

// CHECK-LABEL: @halves_do_not_meet
// CHECK-NOT:  hgraph.paired
func.func @halves_do_not_meet(%x: tensor<4x32xbf16>) -> (tensor<4x8xbf16>, tensor<4x8xbf16>) {
  %w = hgraph.parameter "w" : tensor<32x16xbf16>
  %y = hgraph.matmul %x, %w : (tensor<4x32xbf16>, tensor<32x16xbf16>) -> tensor<4x16xbf16>
  %k = hgraph.slice %y starts [0, 0] sizes [4, 8] : (tensor<4x16xbf16>) -> tensor<4x8xbf16>
  %v = hgraph.slice %y starts [0, 8] sizes [4, 8] : (tensor<4x16xbf16>) -> tensor<4x8xbf16>
  return %k, %v : tensor<4x8xbf16>, tensor<4x8xbf16>
}
