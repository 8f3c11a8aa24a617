// Updates in a row share a kernel, unless one reads what another changes.

// RUN: hidet-opt %s --hidet-fuse | FileCheck %s

!T = tensor<64xf32>
!V = tensor<4xf32>

// The negation has two users, and joins them once they are one group.
// CHECK-LABEL: @together
// CHECK-NEXT: :2 = hgraph.fusion
// CHECK-NEXT: hgraph.neg
// CHECK-NEXT: hgraph.update %arg0
// CHECK-NEXT: hgraph.update %arg1
func.func @together(%a: !T, %b: !T, %v: !V) -> (!T, !T) {
  %n = hgraph.neg %v : !V
  %0 = hgraph.update %a, %n axes [] starts [0] steps [1] : (!T, !V) -> !T
  %1 = hgraph.update %b, %n axes [] starts [8] steps [1] : (!T, !V) -> !T
  return %0, %1 : !T, !T
}

// CHECK-LABEL: @reads_the_other
// CHECK-COUNT-2: hgraph.fusion : tensor<64xf32> {
func.func @reads_the_other(%a: !T, %b: !T, %v: !V) -> (!T, !T) {
  %part = hgraph.slice %b starts [9] sizes [4] : (!T) -> !V
  %0 = hgraph.update %a, %part axes [] starts [0] steps [1] : (!T, !V) -> !T
  %1 = hgraph.update %b, %v axes [] starts [8] steps [1] : (!T, !V) -> !T
  return %0, %1 : !T, !T
}

// CHECK-LABEL: @other_shapes
// CHECK-COUNT-2: hgraph.fusion : tensor<64xf32> {
func.func @other_shapes(%a: !T, %b: !T, %v: !V, %w: tensor<5xf32>) -> (!T, !T) {
  %0 = hgraph.update %a, %v axes [] starts [0] steps [1] : (!T, !V) -> !T
  %1 = hgraph.update %b, %w axes [] starts [8] steps [1] : (!T, tensor<5xf32>) -> !T
  return %0, %1 : !T, !T
}
