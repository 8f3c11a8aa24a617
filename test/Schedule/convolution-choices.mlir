// RUN: hidet-opt %s --split-input-file --hidet-graph-pipeline=target=sm_90a \
// RUN:   --hidet-task-pipeline=target=sm_90a --hidet-apply-schedule | FileCheck %s

!First = tensor<8x128x32x32xf16>
!Last = tensor<8x32x32x128xf16>

// A channels-first image is transposed once, and TMA reads its windows.
// CHECK: schedule<transpose
// CHECK: schedule<wgmma
// CHECK: htask.tensor_map {{.*}} extents [128, 32, 32, 8] {{.*}}lower = array<i64: -2, -1>
func.func @main(%x: !First, %w: tensor<128x3x3x128xf16>) -> !Last {
  %0 = hgraph.transpose %x [0, 2, 3, 1] : (!First) -> !Last
  %1 = hgraph.conv %0, %w strides [1, 1] dilations [1, 2] before [1, 2] after [1, 2] {groups = 1}
      : (!Last, tensor<128x3x3x128xf16>) -> !Last
  return %1 : !Last
}

// -----

!Image = tensor<8x32x32x128xf16>

// CHECK: schedule<direct
func.func @main(%x: !Image, %w: tensor<128x3x3x4xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] {groups = 32}
      : (!Image, tensor<128x3x3x4xf16>) -> !Image
  return %0 : !Image
}

// -----

!First = tensor<1x320x4096xf16>
!Last = tensor<1x4096x320xf16>
!Groups = tensor<1x32x10x4096xf16>

// The transposes cancel across the norm.
// CHECK: htask.task @{{.*}}group_norm{{.*}}silu{{.*}}schedule<groups
// CHECK-NOT: htask.task
// CHECK: hplan.entry
func.func @main(%x: !Last, %scale: tensor<32x10x1xf16>) -> !Last {
  %0 = hgraph.transpose %x [0, 2, 1] : (!Last) -> !First
  %1 = hgraph.reshape %0 : (!First) -> !Groups
  %2 = hgraph.layer_norm %1, %scale {axis = 2, epsilon = 1.0e-5} : (!Groups, tensor<32x10x1xf16>) -> !Groups
  %3 = hgraph.reshape %2 : (!Groups) -> !First
  %4 = hgraph.silu %3 : !First
  %5 = hgraph.transpose %4 [0, 2, 1] : (!First) -> !Last
  return %5 : !Last
}

// -----

!One = tensor<1x99999x64xf16>
!Two = tensor<2x99999x64xf16>

// The im2col mode takes no signal this long. A single one needs only boxes.
// CHECK-NOT: steps = array
// CHECK: htask.tensor_map {{.*}} extents [64, 99999, 1]
// CHECK-NOT: steps = array
func.func @main(%x: !One, %y: !Two, %w: tensor<64x7x64xf16>) -> (!One, !Two) {
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [3] after [3] {groups = 1}
      : (!One, tensor<64x7x64xf16>) -> !One
  %1 = hgraph.conv %y, %w strides [1] dilations [1] before [3] after [3] {groups = 1}
      : (!Two, tensor<64x7x64xf16>) -> !Two
  return %0, %1 : !One, !Two
}
