// RUN: hidet-opt %s --hidet-resolve-convolutions=pad-channels --canonicalize | FileCheck %s

!Image = tensor<2x9x8xf16>

// CHECK-LABEL: @window
// CHECK: hgraph.unfold %arg0 window [3] strides [1] dilations [1] before [1] after [1]
// CHECK: hgraph.matmul {{.*}} {transpose_b} : (tensor<2x9x24xf16>, tensor<8x24xf16>)
func.func @window(%x: !Image, %w: tensor<8x3x8xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [1] after [1] {groups = 1}
      : (!Image, tensor<8x3x8xf16>) -> !Image
  return %0 : !Image
}

// CHECK-LABEL: @pointwise
// CHECK: hgraph.matmul %arg0,
func.func @pointwise(%x: tensor<2x9x3xf16>, %w: tensor<8x1x3xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [0] after [0] {groups = 1}
      : (tensor<2x9x3xf16>, tensor<8x1x3xf16>) -> !Image
  return %0 : !Image
}

// CHECK-LABEL: @groups_are_a_batch
// CHECK: hgraph.matmul {{.*}} : (tensor<2x18x12xf16>, tensor<2x4x12xf16>)
func.func @groups_are_a_batch(%x: !Image, %w: tensor<8x3x4xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [1] after [1] {groups = 2}
      : (!Image, tensor<8x3x4xf16>) -> !Image
  return %0 : !Image
}

// CHECK-LABEL: @depthwise
// CHECK: %[[TAPS:.*]] = hgraph.transpose {{.*}} -> tensor<3x8xf16>
// CHECK: hgraph.depthwise_conv %arg0, %[[TAPS]]
func.func @depthwise(%x: !Image, %w: tensor<8x3x1xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [1] after [1] {groups = 8}
      : (!Image, tensor<8x3x1xf16>) -> !Image
  return %0 : !Image
}

// CHECK-LABEL: @channels_become_whole_copies
// CHECK: hgraph.pad constant %arg0 before [0, 0, 0] after [0, 0, 3]
// CHECK: hgraph.pad constant %arg1 before [0, 0, 0] after [0, 0, 3]
// CHECK: hgraph.matmul {{.*}} : (tensor<2x9x48xf16>, tensor<8x48xf16>)
func.func @channels_become_whole_copies(%x: tensor<2x9x13xf16>, %w: tensor<8x3x13xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [1] after [1] {groups = 1}
      : (tensor<2x9x13xf16>, tensor<8x3x13xf16>) -> !Image
  return %0 : !Image
}

// CHECK-LABEL: @few_channels_take_in_a_row_of_taps
// CHECK: hgraph.unfold %arg0 window [1, 7] strides [1, 2] dilations [1, 1] before [0, 3] after [0, 3]
// CHECK: %[[ROWS:.*]] = hgraph.pad {{.*}} -> tensor<1x8x4x32xf16>
// CHECK: hgraph.unfold %[[ROWS]] window [7, 1] strides [2, 1] dilations [1, 1] before [3, 0] after [3, 0]
func.func @few_channels_take_in_a_row_of_taps(%x: tensor<1x8x8x3xf16>, %w: tensor<8x7x7x3xf16>)
    -> tensor<1x4x4x8xf16> {
  %0 = hgraph.conv %x, %w strides [2, 2] dilations [1, 1] before [3, 3] after [3, 3] {groups = 1}
      : (tensor<1x8x8x3xf16>, tensor<8x7x7x3xf16>) -> tensor<1x4x4x8xf16>
  return %0 : tensor<1x4x4x8xf16>
}

// Four taps at a stride of 2 are two phases of two taps, at five steps.
// CHECK-LABEL: @transposed_multiplies_no_zeros
// CHECK: hgraph.matmul {{.*}} : (tensor<2x5x16xf16>, tensor<16x16xf16>)
// CHECK: hgraph.relu
// CHECK: hgraph.slice {{.*}} starts [0, 1, 0] sizes [2, 9, 8]
func.func @transposed_multiplies_no_zeros(%x: tensor<2x4x8xf16>, %w: tensor<8x4x8xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [2] dilations [1] before [1] after [0] {groups = 1, transposed}
      : (tensor<2x4x8xf16>, tensor<8x4x8xf16>) -> !Image
  %1 = hgraph.relu %0 : !Image
  return %1 : !Image
}

// CHECK-LABEL: @only_a_pad_of_zeros_is_absorbed
// CHECK: hgraph.unfold %arg0 {{.*}} before [2] after [2]
// CHECK: %[[EDGE:.*]] = hgraph.pad edge
// CHECK: hgraph.unfold %[[EDGE]] {{.*}} before [1] after [1]
func.func @only_a_pad_of_zeros_is_absorbed(%x: tensor<2x7x8xf16>, %w: tensor<8x3x8xf16>)
    -> (!Image, !Image) {
  %0 = hgraph.pad constant %x before [0, 1, 0] after [0, 1, 0] : (tensor<2x7x8xf16>) -> !Image
  %1 = hgraph.conv %0, %w strides [1] dilations [1] before [1] after [1] {groups = 1}
      : (!Image, tensor<8x3x8xf16>) -> !Image
  %2 = hgraph.pad edge %x before [0, 1, 0] after [0, 1, 0] : (tensor<2x7x8xf16>) -> !Image
  %3 = hgraph.conv %2, %w strides [1] dilations [1] before [1] after [1] {groups = 1}
      : (!Image, tensor<8x3x8xf16>) -> !Image
  return %1, %3 : !Image, !Image
}

// CHECK-LABEL: @patches_keep_their_channels
// CHECK-NOT: hgraph.pad
// CHECK: hgraph.matmul {{.*}} : (tensor<2x9x12xf16>, tensor<8x12xf16>)
func.func @patches_keep_their_channels(%x: tensor<2x36x3xf16>, %w: tensor<8x4x3xf16>) -> !Image {
  %0 = hgraph.conv %x, %w strides [4] dilations [1] before [0] after [0] {groups = 1}
      : (tensor<2x36x3xf16>, tensor<8x4x3xf16>) -> !Image
  return %0 : !Image
}
