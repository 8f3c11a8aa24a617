// RUN: hidet-opt %s --hidet-sink-transposes | FileCheck %s

!Last = tensor<2x5x8xf32>
!First = tensor<2x8x5xf32>

// CHECK-LABEL: @bias_and_residual
// CHECK-NEXT: %[[BIAS:.*]] = hgraph.reshape %arg2 : (tensor<8x1xf32>) -> tensor<1x1x8xf32>
// CHECK-NEXT: %[[SUM:.*]] = hgraph.add %arg0, %[[BIAS]]
// CHECK-NEXT: %[[RESULT:.*]] = hgraph.add %[[SUM]], %arg1
// CHECK-NEXT: return %[[RESULT]]
func.func @bias_and_residual(%x: !Last, %y: !Last, %bias: tensor<8x1xf32>) -> !Last {
  %0 = hgraph.transpose %x [0, 2, 1] : (!Last) -> !First
  %1 = hgraph.transpose %y [0, 2, 1] : (!Last) -> !First
  %2 = hgraph.add %0, %bias : (!First, tensor<8x1xf32>) -> !First
  %3 = hgraph.add %2, %1 : !First
  %4 = hgraph.transpose %3 [0, 2, 1] : (!First) -> !Last
  return %4 : !Last
}

// CHECK-LABEL: @axes_follow
// CHECK-NEXT: hgraph.concat %arg0, %arg0 {axis = 2
// CHECK-NEXT: hgraph.pad edge %0 before [0, 1, 0] after [0, 0, 2]
// CHECK-NEXT: hgraph.slice %1 starts [0, 0, 17] sizes [2, 6, 4] steps [1, 1, -1]
// CHECK-NEXT: hgraph.gather %2, %arg1 {axis = 1
// CHECK-NEXT: hgraph.reduce mean %3 [1]
// CHECK-NEXT: return %4
func.func @axes_follow(%x: !Last, %i: tensor<3xi64>) -> tensor<2x4xf32> {
  %0 = hgraph.transpose %x [0, 2, 1] : (!Last) -> !First
  %1 = hgraph.concat %0, %0 {axis = 1} : (!First, !First) -> tensor<2x16x5xf32>
  %2 = hgraph.pad edge %1 before [0, 0, 1] after [0, 2, 0]
      : (tensor<2x16x5xf32>) -> tensor<2x18x6xf32>
  %3 = hgraph.slice %2 starts [0, 17, 0] sizes [2, 4, 6] steps [1, -1, 1]
      : (tensor<2x18x6xf32>) -> tensor<2x4x6xf32>
  %4 = hgraph.gather %3, %i {axis = 2} : (tensor<2x4x6xf32>, tensor<3xi64>) -> tensor<2x4x3xf32>
  %5 = hgraph.reduce mean %4 [2] : (tensor<2x4x3xf32>) -> tensor<2x4xf32>
  return %5 : tensor<2x4xf32>
}

// One operand would need a transpose of its own, and a position depends on the order.
// CHECK-LABEL: @stays
// CHECK-NEXT: %[[TURNED:.*]] = hgraph.transpose %arg0
// CHECK-NEXT: hgraph.add %[[TURNED]], %arg1
// CHECK-NEXT: hgraph.reduce arg_max %[[TURNED]]
func.func @stays(%x: !Last, %y: !First) -> (!First, tensor<2xi64>) {
  %0 = hgraph.transpose %x [0, 2, 1] : (!Last) -> !First
  %1 = hgraph.add %0, %y : !First
  %2 = hgraph.reduce arg_max %0 [1, 2] : (!First) -> tensor<2xi64>
  return %1, %2 : !First, tensor<2xi64>
}

// CHECK-LABEL: @pixels_become_tokens
// CHECK-NEXT: hgraph.reshape %arg0
// CHECK-NEXT: return
func.func @pixels_become_tokens(%x: tensor<2x3x4x8xf32>) -> tensor<2x12x8xf32> {
  %0 = hgraph.transpose %x [0, 3, 1, 2] : (tensor<2x3x4x8xf32>) -> tensor<2x8x3x4xf32>
  %1 = hgraph.reshape %0 : (tensor<2x8x3x4xf32>) -> tensor<2x8x12xf32>
  %2 = hgraph.transpose %1 [0, 2, 1] : (tensor<2x8x12xf32>) -> tensor<2x12x8xf32>
  return %2 : tensor<2x12x8xf32>
}

// CHECK-LABEL: @heads_are_joined_and_split_again
// CHECK-NEXT: hgraph.transpose %arg0 [0, 1, 3, 2]
// CHECK-NEXT: return
func.func @heads_are_joined_and_split_again(%x: tensor<2x3x4x8xf32>) -> tensor<2x3x8x4xf32> {
  %0 = hgraph.reshape %x : (tensor<2x3x4x8xf32>) -> tensor<6x4x8xf32>
  %1 = hgraph.transpose %0 [0, 2, 1] : (tensor<6x4x8xf32>) -> tensor<6x8x4xf32>
  %2 = hgraph.reshape %1 : (tensor<6x8x4xf32>) -> tensor<2x3x8x4xf32>
  return %2 : tensor<2x3x8x4xf32>
}

// CHECK-LABEL: @a_split_dim_stays_between
// CHECK-NEXT: hgraph.transpose %arg0
// CHECK-NEXT: hgraph.reshape
// CHECK-NEXT: hgraph.transpose
func.func @a_split_dim_stays_between(%x: !Last) -> tensor<20x4xf32> {
  %0 = hgraph.transpose %x [0, 2, 1] : (!Last) -> !First
  %1 = hgraph.reshape %0 : (!First) -> tensor<4x20xf32>
  %2 = hgraph.transpose %1 [1, 0] : (tensor<4x20xf32>) -> tensor<20x4xf32>
  return %2 : tensor<20x4xf32>
}

// CHECK-LABEL: @tokens_of_a_single_image
// CHECK-NEXT: %[[IMAGE:.*]] = hgraph.reshape %arg0 {{.*}} -> tensor<1x3x4x8xf16>
// CHECK-NEXT: hgraph.transpose %[[IMAGE]] [0, 3, 1, 2]
func.func @tokens_of_a_single_image(%x: tensor<12x8xf16>) -> tensor<1x8x3x4xf16> {
  %0 = hgraph.transpose %x [1, 0] : (tensor<12x8xf16>) -> tensor<8x12xf16>
  %1 = hgraph.reshape %0 : (tensor<8x12xf16>) -> tensor<1x8x3x4xf16>
  return %1 : tensor<1x8x3x4xf16>
}

// CHECK-LABEL: @tokens_become_an_image
// CHECK-NEXT: %[[IMAGE:.*]] = hgraph.reshape %arg0 {{.*}} -> tensor<2x3x4x8xf16>
// CHECK-NEXT: %[[Y:.*]] = hgraph.relu %[[IMAGE]]
// CHECK-NEXT: return %[[Y]]
func.func @tokens_become_an_image(%x: tensor<2x12x8xf16>) -> tensor<2x3x4x8xf16> {
  %0 = hgraph.transpose %x [0, 2, 1] : (tensor<2x12x8xf16>) -> tensor<2x8x12xf16>
  %1 = hgraph.reshape %0 : (tensor<2x8x12xf16>) -> tensor<2x8x3x4xf16>
  %2 = hgraph.relu %1 : tensor<2x8x3x4xf16>
  %3 = hgraph.transpose %2 [0, 2, 3, 1] : (tensor<2x8x3x4xf16>) -> tensor<2x3x4x8xf16>
  return %3 : tensor<2x3x4x8xf16>
}
