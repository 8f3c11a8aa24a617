// RUN: hidet-opt %s --split-input-file --hidet-task-pipeline=target=sm_90a | FileCheck %s

!Q = tensor<1x4x1x64xf16>
!Cache = tensor<3x4x512x64xf16>

// CHECK: htask.task @attention{{.*}}htask.early_cache
// CHECK: func.func @main(
func.func @main(%x: !Q, %keys: !Cache, %values: !Cache, %lengths: tensor<3xi32>,
                %slots: tensor<1xi32>) -> !Q {
  %0 = hgraph.softmax %x {axis = 3} : (!Q) -> !Q
  %1 = hgraph.attention %0, %0, %0 cache(%keys, %values, %lengths, %slots) {scale = 0.125}
      : (!Q, !Q, !Q, !Cache, !Cache, tensor<3xi32>, tensor<1xi32>) -> !Q
  return %1 : !Q
}

// -----

!Q = tensor<1x4x1x64xf16>
!Cache = tensor<3x4x512x64xf16>

// The kernel before writes the lengths.
// CHECK-NOT: htask.early_cache
// CHECK: func.func @main(
func.func @main(%x: !Q, %keys: !Cache, %values: !Cache, %counts: tensor<3xi32>,
                %slots: tensor<1xi32>) -> !Q {
  %lengths = hgraph.cumsum %counts {axis = 0} : (tensor<3xi32>) -> tensor<3xi32>
  %0 = hgraph.attention %x, %x, %x cache(%keys, %values, %lengths, %slots) {scale = 0.125}
      : (!Q, !Q, !Q, !Cache, !Cache, tensor<3xi32>, tensor<1xi32>) -> !Q
  return %0 : !Q
}

// -----

!Q = tensor<1x4x1x64xf16>
!Cache = tensor<3x4x512x64xf16>

// A run of one step may overlap the caller's work.
// CHECK-NOT: htask.early_cache
// CHECK: func.func @main(
func.func @main(%x: !Q, %keys: !Cache, %values: !Cache, %lengths: tensor<3xi32>,
                %slots: tensor<1xi32>) -> !Q {
  %0 = hgraph.attention %x, %x, %x cache(%keys, %values, %lengths, %slots) {scale = 0.125}
      : (!Q, !Q, !Q, !Cache, !Cache, tensor<3xi32>, tensor<1xi32>) -> !Q
  return %0 : !Q
}
