// RUN: hidet-opt %s --hidet-fold-scales=remarks --verify-diagnostics | FileCheck %s

!T = tensor<8x8xf32>
!Vector = tensor<8xf32>
!Image = tensor<1x4x8xf32>

// CHECK-LABEL: @batch_norm(
// CHECK: %[[ROWS:.*]] = hgraph.reshape %{{.*}} -> tensor<8x1x1xf32>
// CHECK: %[[W:.*]] = hgraph.div %{{.*}}, %[[ROWS]]
// CHECK: %[[CONV:.*]] = hgraph.conv %arg0, %[[W]]
// CHECK: %[[Y:.*]] = hgraph.sub %[[CONV]], %{{.*}} : (tensor<1x4x8xf32>, tensor<8xf32>)
// CHECK-NEXT: return %[[Y]]
func.func @batch_norm(%x: !Image) -> !Image {
  %w = hgraph.constant dense<0.3> : tensor<8x1x8xf32>
  %mean = hgraph.constant dense<0.0> : !Vector
  %deviation = hgraph.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : !Vector
  %0 = hgraph.conv %x, %w strides [1] dilations [1] before [0] after [0] {groups = 1}
      : (!Image, tensor<8x1x8xf32>) -> !Image
  %1 = hgraph.sub %0, %mean : (!Image, !Vector) -> !Image
  // expected-remark @below {{hgraph.div folded into the weights}}
  %2 = hgraph.div %1, %deviation : (!Image, !Vector) -> !Image
  return %2 : !Image
}

// CHECK-LABEL: @transposed_weights(
// CHECK: %[[ROWS:.*]] = hgraph.reshape %{{.*}} -> tensor<8x1xf32>
// CHECK-NEXT: %[[W:.*]] = hgraph.mul %{{.*}}, %[[ROWS]]
// CHECK-NEXT: hgraph.matmul %arg0, %[[W]] {mma = #hgraph.mma<simt>, transpose_b}
// CHECK-NEXT: return
func.func @transposed_weights(%x: !T) -> !T {
  %w = hgraph.constant dense<0.5> : !T
  %s = hgraph.constant dense<0.5> : !Vector
  %0 = hgraph.matmul %x, %w {transpose_b, mma = #hgraph.mma<simt>} : !T
  // expected-remark @below {{folded into the weights}}
  %1 = hgraph.mul %0, %s : (!T, !Vector) -> !T
  return %1 : !T
}

// CHECK-LABEL: @refusals(
// CHECK-COUNT-5: hgraph.matmul %arg0
func.func @refusals(%x: !T) -> (!T, !T, !T, !T, !T, !T, !T) {
  %s = hgraph.constant dense<0.5> : !Vector
  %w0 = hgraph.constant dense<0.5> : !T
  %0 = hgraph.matmul %x, %w0 : !T
  // expected-remark @below {{not folded into the weights: its input has other users}}
  %1 = hgraph.mul %0, %s : (!T, !Vector) -> !T

  %w1 = hgraph.constant dense<0.5> : !T
  %rows = hgraph.constant dense<0.5> : tensor<8x1xf32>
  %2 = hgraph.matmul %x, %w1 : !T
  // expected-remark @below {{it does not run along the output channels}}
  %3 = hgraph.mul %2, %rows : (!T, tensor<8x1xf32>) -> !T

  %w2 = hgraph.constant dense<0.5> : !T
  %4 = hgraph.matmul %x, %w2 : !T
  // expected-remark @below {{the weights have other users}}
  %5 = hgraph.mul %4, %s : (!T, !Vector) -> !T

  %w3 = hgraph.constant dense<0.5> : !T
  %tiny = hgraph.constant dense<1.0e-14> : tensor<f32>
  %6 = hgraph.matmul %x, %w3 : !T
  // expected-remark @below {{could overflow or vanish}}
  %7 = hgraph.mul %6, %tiny : (!T, tensor<f32>) -> !T

  %w4 = hgraph.constant dense<0.5> : !T
  %8 = hgraph.matmul %x, %w4 : !T
  %divisor = hgraph.div %s, %8 : (!Vector, !T) -> !T
  return %0, %1, %3, %5, %w2, %7, %divisor : !T, !T, !T, !T, !T, !T, !T
}

// CHECK-LABEL: @values_that_may_not_fit(
// CHECK-NOT: hgraph.reshape
func.func @values_that_may_not_fit(%x: !T) -> (!T, !T, !T) {
  %w0 = hgraph.constant dense<0.5> : !T
  %unknown = hgraph.parameter "s" : !Vector
  %0 = hgraph.matmul %x, %w0 : !T
  // expected-remark @below {{not known to be finite}}
  %1 = hgraph.mul %0, %unknown : (!T, !Vector) -> !T

  %w1 = hgraph.constant dense<0.5> : !T
  %zero = hgraph.constant dense<[1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : !Vector
  %2 = hgraph.matmul %x, %w1 : !T
  // expected-remark @below {{could overflow or vanish}}
  %3 = hgraph.div %2, %zero : (!T, !Vector) -> !T

  %huge = hgraph.constant dense<1.0e37> : !T
  %s = hgraph.constant dense<100.0> : !Vector
  %4 = hgraph.matmul %x, %huge : !T
  // expected-remark @below {{could overflow or vanish}}
  %5 = hgraph.mul %4, %s : (!T, !Vector) -> !T
  return %1, %3, %5 : !T, !T, !T
}
