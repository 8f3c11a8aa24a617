// TOSA sums f16 in f32, adds the bias there, and only then rounds.

// RUN: hidet-opt %s --hidet-convert-tosa-to-graph | FileCheck %s

!Zero = tensor<1xf16>

// CHECK-LABEL: @convolution(
// CHECK: %[[SUMS:.*]] = hgraph.conv {{.*}}wide{{.*}} -> tensor<1x4x4x8xf32>
// CHECK: %[[BIASED:.*]] = hgraph.add %[[SUMS]]
// CHECK: hgraph.cast %[[BIASED]] {{.*}} tensor<1x4x4x8xf16>
func.func @convolution(%x: tensor<1x4x4x64xf16>, %w: tensor<8x1x1x64xf16>, %b: tensor<8xf16>) -> tensor<1x4x4x8xf16> {
  %zero = "tosa.const"() {values = dense<0.0> : !Zero} : () -> !Zero
  %y = tosa.conv2d %x, %w, %b, %zero, %zero
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x64xf16>, tensor<8x1x1x64xf16>, tensor<8xf16>, !Zero, !Zero) -> tensor<1x4x4x8xf16>
  return %y : tensor<1x4x4x8xf16>
}

// CHECK-LABEL: @product(
// CHECK: hgraph.matmul %arg0, %arg0 {wide}
func.func @product(%x: tensor<1x8x8xf16>) -> tensor<1x8x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : !Zero} : () -> !Zero
  %y = tosa.matmul %x, %x, %zero, %zero
      : (tensor<1x8x8xf16>, tensor<1x8x8xf16>, !Zero, !Zero) -> tensor<1x8x8xf32>
  return %y : tensor<1x8x8xf32>
}
