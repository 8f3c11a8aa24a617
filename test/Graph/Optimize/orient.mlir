// RUN: hidet-opt %s --hidet-orient-products=k-major | FileCheck %s
// RUN: hidet-opt %s --hidet-orient-products="k-major fp16" | FileCheck %s --check-prefix=FP16

!T = tensor<8x8xf32>
!Half = tensor<64x64xf16>
!Batch = tensor<8x8x8xf32>

// CHECK-LABEL: @transposes_toggle_flags(
// CHECK-NEXT: hgraph.matmul %arg0, %arg1 {transpose_a}
// CHECK-NEXT: return
func.func @transposes_toggle_flags(%x: !Batch, %y: !Batch) -> !Batch {
  %0 = hgraph.transpose %x [0, 2, 1] : (!Batch) -> !Batch
  %1 = hgraph.transpose %y [0, 2, 1] : (!Batch) -> !Batch
  %2 = hgraph.matmul %0, %1 {transpose_b} : !Batch
  return %2 : !Batch
}

// CHECK-LABEL: @a_single_column_becomes_a_row(
// CHECK-NEXT: hgraph.matmul %arg1, %arg0 {transpose_b}
// CHECK-NEXT: return
func.func @a_single_column_becomes_a_row(%x: !Half, %y: tensor<64xf16>) -> tensor<64xf16> {
  %0 = hgraph.matmul %x, %y : (!Half, tensor<64xf16>) -> tensor<64xf16>
  return %0 : tensor<64xf16>
}

// CHECK-LABEL: @experts_absorb_a_transpose(
// CHECK-NEXT: hgraph.grouped_matmul %arg0, %arg1, %arg2 {transpose_b}
// CHECK-NEXT: return
func.func @experts_absorb_a_transpose(%x: !T, %w: !Batch, %ends: tensor<8xi32>) -> !T {
  %0 = hgraph.transpose %w [0, 2, 1] : (!Batch) -> !Batch
  %1 = hgraph.grouped_matmul %x, %0, %ends : (!T, !Batch, tensor<8xi32>) -> !T
  return %1 : !T
}

// CHECK-LABEL: @batch_dims_move_too(
// CHECK-NEXT: hgraph.transpose
func.func @batch_dims_move_too(%x: !Batch) -> !Batch {
  %0 = hgraph.transpose %x [1, 2, 0] : (!Batch) -> !Batch
  %1 = hgraph.matmul %x, %0 : !Batch
  return %1 : !Batch
}

// CHECK-LABEL: @f32_weights_become_k_major(
// CHECK-NEXT: %[[W:.*]] = hgraph.parameter
// CHECK-NEXT: %[[T:.*]] = hgraph.transpose %[[W]]
// CHECK-NEXT: hgraph.matmul %arg0, %[[T]] {transpose_b}
// CHECK-NEXT: hgraph.matmul %arg0, %[[W]] {mma = #hgraph.mma<simt>}
// FP16-LABEL: @f32_weights_become_k_major(
// FP16-NOT: transpose
// FP16: return
func.func @f32_weights_become_k_major(%x: !T) -> (!T, !T, !T) {
  %w = hgraph.parameter "w" : !T
  %0 = hgraph.matmul %x, %w : !T
  %1 = hgraph.matmul %x, %w {mma = #hgraph.mma<simt>} : !T
  %2 = hgraph.add %x, %w : !T
  return %0, %1, %2 : !T, !T, !T
}

// CHECK-LABEL: @f16_weights_too_unless_shared(
// CHECK-DAG: %[[OWN:.*]] = hgraph.parameter "own"
// CHECK-DAG: %[[SHARED:.*]] = hgraph.parameter "shared"
// CHECK-DAG: %[[T:.*]] = hgraph.transpose %[[OWN]]
// CHECK: hgraph.matmul %arg0, %[[T]] {transpose_b}
// CHECK: hgraph.matmul %{{.*}}, %[[SHARED]] :
func.func @f16_weights_too_unless_shared(%x: !Half) -> !Half {
  %own = hgraph.parameter "own" : !Half
  %shared = hgraph.parameter "shared" : !Half
  %0 = hgraph.matmul %x, %own : !Half
  %1 = hgraph.matmul %0, %shared : !Half
  %2 = hgraph.add %1, %shared : !Half
  return %2 : !Half
}
