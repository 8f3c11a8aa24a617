// RUN: hidet-opt %s --hidet-fuse-attention=remarks --verify-diagnostics | FileCheck %s
// RUN: hidet-opt %s --hidet-fuse-attention --hidet-decompose-attention \
// RUN:   | FileCheck %s --check-prefix=APART --implicit-check-not=hgraph.attention
// APART: hgraph.softmax

!X = tensor<2x4x8x16xf32>
!S = tensor<2x4x8x8xf32>
!One = tensor<f32>
!Flags = tensor<8x8xi1>
!Keys = tensor<2x1x1x8xi1>

// CHECK-LABEL: @scales_on_either_side_and_on_the_scores(
// CHECK-NEXT: %[[Y:.*]] = hgraph.attention %arg0, %arg1, %arg2 {scale = 1.250000e-01 : f64}
// CHECK-NEXT: return %[[Y]]
func.func @scales_on_either_side_and_on_the_scores(%q: !X, %k: !X, %v: !X) -> !X {
  %half = hgraph.constant dense<0.5> : !One
  %two = hgraph.constant dense<2.0> : !One
  %0 = hgraph.mul %half, %q : (!One, !X) -> !X
  %1 = hgraph.mul %k, %half : (!X, !One) -> !X
  %2 = hgraph.transpose %1 [0, 1, 3, 2] : (!X) -> tensor<2x4x16x8xf32>
  %3 = hgraph.matmul %0, %2 : (!X, tensor<2x4x16x8xf32>) -> !S
  %4 = hgraph.div %3, %two : (!S, !One) -> !S
  %5 = hgraph.softmax %4 {axis = 3} : (!S) -> !S
  // expected-remark @below {{hgraph.matmul fused into attention}}
  %6 = hgraph.matmul %5, %v : (!S, !X) -> !X
  return %6 : !X
}

// CHECK-LABEL: @copies_of_heads_become_groups(
// CHECK-NEXT: hgraph.attention %arg0, %arg1, %arg1
func.func @copies_of_heads_become_groups(%q: !X, %k: tensor<2x2x8x16xf32>) -> !X {
  %0 = hgraph.reshape %k : (tensor<2x2x8x16xf32>) -> tensor<2x2x1x8x16xf32>
  %1 = hgraph.broadcast %0 : (tensor<2x2x1x8x16xf32>) -> tensor<2x2x2x8x16xf32>
  %2 = hgraph.reshape %1 : (tensor<2x2x2x8x16xf32>) -> !X
  %3 = hgraph.matmul %q, %2 {transpose_b} : (!X, !X) -> !S
  %4 = hgraph.softmax %3 {axis = 3} : (!S) -> !S
  // expected-remark @below {{fused into attention}}
  %5 = hgraph.matmul %4, %2 : (!S, !X) -> !X
  return %5 : !X
}

// CHECK-LABEL: @heads_that_alternate_are_no_groups(
// CHECK: hgraph.attention {{.*}} : (tensor<2x4x8x16xf32>, tensor<2x4x8x16xf32>,
func.func @heads_that_alternate_are_no_groups(%q: !X, %k: tensor<2x1x2x8x16xf32>) -> !X {
  %1 = hgraph.broadcast %k : (tensor<2x1x2x8x16xf32>) -> tensor<2x2x2x8x16xf32>
  %2 = hgraph.reshape %1 : (tensor<2x2x2x8x16xf32>) -> !X
  %3 = hgraph.matmul %q, %2 {transpose_b} : (!X, !X) -> !S
  %4 = hgraph.softmax %3 {axis = 3} : (!S) -> !S
  // expected-remark @below {{fused into attention}}
  %5 = hgraph.matmul %4, %2 : (!S, !X) -> !X
  return %5 : !X
}

// CHECK-LABEL: @a_mask_shows_the_heads_of_a_batch(
// CHECK: hgraph.attention {{.*}} mask %arg1 {fill = -1.000000e+04 : f64,
// CHECK-SAME: -> tensor<2x4x8x16xf32>
func.func @a_mask_shows_the_heads_of_a_batch(%x: tensor<8x8x16xf32>, %m: !Keys) -> tensor<8x8x16xf32> {
  %fill = hgraph.constant dense<-1.0e4> : !One
  %0 = hgraph.matmul %x, %x {transpose_b} : (tensor<8x8x16xf32>, tensor<8x8x16xf32>) -> tensor<8x8x8xf32>
  %1 = hgraph.reshape %0 : (tensor<8x8x8xf32>) -> !S
  %2 = hgraph.where %m, %1, %fill : (!Keys, !S, !One) -> !S
  %3 = hgraph.reshape %2 : (!S) -> tensor<8x8x8xf32>
  %4 = hgraph.softmax %3 {axis = 2} : (tensor<8x8x8xf32>) -> tensor<8x8x8xf32>
  // expected-remark @below {{fused into attention}}
  %5 = hgraph.matmul %4, %x : (tensor<8x8x8xf32>, tensor<8x8x16xf32>) -> tensor<8x8x16xf32>
  return %5 : tensor<8x8x16xf32>
}

// CHECK-LABEL: @causal_and_padding(
// CHECK: hgraph.attention %arg0, %arg0, %arg0 mask %{{.*}} {causal, scale
// CHECK-SAME: tensor<2x1x1x8xi1>) ->
func.func @causal_and_padding(%x: !X, %padded: !Keys) -> !X {
  %fill = hgraph.constant dense<0xFF800000> : !One
  %i = hgraph.iota {axis = 0} : tensor<8x8xi64>
  %j = hgraph.iota {axis = 1} : tensor<8x8xi64>
  %ahead = hgraph.greater %j, %i : (tensor<8x8xi64>, tensor<8x8xi64>) -> !Flags
  %hidden = hgraph.or %ahead, %padded : (!Flags, !Keys) -> tensor<2x1x8x8xi1>
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.where %hidden, %fill, %0 : (tensor<2x1x8x8xi1>, !One, !S) -> !S
  %2 = hgraph.softmax %1 {axis = 3} : (!S) -> !S
  // expected-remark @below {{fused into attention}}
  %3 = hgraph.matmul %2, %x : (!S, !X) -> !X
  return %3 : !X
}

// Positions are [0, 1, ...], so none jumps, and all are in sequence 0.
// CHECK-LABEL: @plain_positions_pack_one_sequence(
// CHECK-NEXT: hgraph.attention %arg0, %arg0, %arg0 {scale
!Row = tensor<8xi64>
func.func @plain_positions_pack_one_sequence(%x: !X) -> !X {
  %fill = hgraph.constant dense<0xFF800000> : !One
  %one = hgraph.constant dense<1> : tensor<i64>
  %before = hgraph.constant dense<-1> : tensor<1xi64>
  %positions = hgraph.iota {axis = 0} : !Row
  %all = hgraph.concat %before, %positions {axis = 0} : (tensor<1xi64>, !Row) -> tensor<9xi64>
  %earlier = hgraph.slice %all starts [0] sizes [8] : (tensor<9xi64>) -> !Row
  %steps = hgraph.sub %positions, %earlier : !Row
  %jumps = hgraph.not_equal %steps, %one : (!Row, tensor<i64>) -> tensor<8xi1>
  %counted = hgraph.cast %jumps : (tensor<8xi1>) -> !Row
  %ids = hgraph.cumsum %counted {axis = 0} : (!Row) -> !Row
  %column = hgraph.reshape %ids : (!Row) -> tensor<8x1xi64>
  %same = hgraph.equal %column, %ids : (tensor<8x1xi64>, !Row) -> !Flags
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.where %same, %0, %fill : (!Flags, !S, !One) -> !S
  %2 = hgraph.softmax %1 {axis = 3} : (!S) -> !S
  // expected-remark @below {{fused into attention}}
  %3 = hgraph.matmul %2, %x : (!S, !X) -> !X
  return %3 : !X
}

// CHECK-LABEL: @a_guard_of_rows_moves_to_the_result(
// CHECK: %[[Y:.*]] = hgraph.attention
// CHECK: hgraph.where %{{.*}}, %{{.*}}, %[[Y]]
func.func @a_guard_of_rows_moves_to_the_result(%x: !X, %empty: tensor<8x1xi1>) -> !X {
  %zero = hgraph.constant dense<0.0> : !One
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.softmax %0 {axis = 3} : (!S) -> !S
  %2 = hgraph.where %empty, %zero, %1 : (tensor<8x1xi1>, !One, !S) -> !S
  // expected-remark @below {{fused into attention}}
  %3 = hgraph.matmul %2, %x : (!S, !X) -> !X
  return %3 : !X
}

// CHECK-LABEL: @a_mask_that_replaces_stays_beside_a_bias(
// CHECK: %[[BIAS:.*]] = hgraph.where %arg1, %arg2,
// CHECK-NEXT: hgraph.attention %arg0, %arg0, %arg0 mask %[[BIAS]], %arg1 {scale
func.func @a_mask_that_replaces_stays_beside_a_bias(%x: !X, %m: !Keys, %bias: !S) -> !X {
  %fill = hgraph.constant dense<-1.0e4> : !One
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.add %0, %bias : !S
  %2 = hgraph.where %m, %1, %fill : (!Keys, !S, !One) -> !S
  %3 = hgraph.softmax %2 {axis = 3} : (!S) -> !S
  // expected-remark @below {{fused into attention}}
  %4 = hgraph.matmul %3, %x : (!S, !X) -> !X
  return %4 : !X
}

// CHECK-LABEL: @a_mask_that_adds_is_read_as_flags(
// CHECK-NEXT: hgraph.attention %arg0, %arg0, %arg0 mask %arg1 {additive, guarded, scale
func.func @a_mask_that_adds_is_read_as_flags(%x: !X, %m: !Keys) -> !X {
  %zero = hgraph.constant dense<0.0> : !One
  %fill = hgraph.constant dense<0xFF800000> : !One
  %bias = hgraph.where %m, %zero, %fill : (!Keys, !One, !One) -> tensor<2x1x1x8xf32>
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.add %0, %bias : (!S, tensor<2x1x1x8xf32>) -> !S
  %2 = hgraph.softmax %1 {axis = 3} : (!S) -> !S
  %nan = hgraph.is_nan %2 : (!S) -> tensor<2x4x8x8xi1>
  %3 = hgraph.where %nan, %zero, %2 : (tensor<2x4x8x8xi1>, !One, !S) -> !S
  // expected-remark @below {{fused into attention}}
  %4 = hgraph.matmul %3, %x : (!S, !X) -> !X
  return %4 : !X
}

// CHECK-LABEL: @other_ops_become_a_region(
// CHECK: hgraph.attention %arg0, %arg0, %arg0 mask %arg2, %arg1 {scale = 5.0{{.*}} scores {
// CHECK-NEXT: ^bb0(%[[SCORE:.*]]: tensor<f32>, %[[FACTOR:.*]]: tensor<f32>):
// CHECK-NEXT: %[[TANH:.*]] = hgraph.tanh %[[SCORE]]
// CHECK-NEXT: %[[PRODUCT:.*]] = hgraph.mul %[[TANH]], %[[FACTOR]]
// CHECK-NEXT: %[[SUM:.*]] = hgraph.add %[[PRODUCT]], %[[SCORE]]
// CHECK-NEXT: hgraph.yield %[[SUM]]
func.func @other_ops_become_a_region(%x: !X, %m: !Keys, %factors: !S) -> !X {
  %two = hgraph.constant dense<2.0> : !One
  %fill = hgraph.constant dense<0xFF800000> : !One
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.div %0, %two : (!S, !One) -> !S
  %2 = hgraph.tanh %1 : !S
  %3 = hgraph.mul %2, %factors : !S
  %4 = hgraph.add %3, %1 : !S
  %5 = hgraph.where %m, %4, %fill : (!Keys, !S, !One) -> !S
  %6 = hgraph.softmax %5 {axis = 3} : (!S) -> !S
  // expected-remark @below {{fused into attention}}
  %7 = hgraph.matmul %6, %x : (!S, !X) -> !X
  return %7 : !X
}

// CHECK-LABEL: @a_column_that_is_dropped_holds_sinks(
// CHECK-NEXT: hgraph.attention %arg0, %arg0, %arg0 mask %arg1 {scale = {{.*}}, sinks}
!Column = tensor<2x4x8x1xf32>
!Wide = tensor<2x4x8x9xf32>
func.func @a_column_that_is_dropped_holds_sinks(%x: !X, %sinks: !Column) -> !X {
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %1 = hgraph.concat %0, %sinks {axis = 3} : (!S, !Column) -> !Wide
  %top = hgraph.reduce max %1 [3] {keep_dims} : (!Wide) -> !Column
  %2 = hgraph.sub %1, %top : (!Wide, !Column) -> !Wide
  %3 = hgraph.softmax %2 {axis = 3} : (!Wide) -> !Wide
  %4 = hgraph.slice %3 starts [0, 0, 0, 0] sizes [2, 4, 8, 8] : (!Wide) -> !S
  // expected-remark @below {{fused into attention}}
  %5 = hgraph.matmul %4, %x : (!S, !X) -> !X
  return %5 : !X
}

// CHECK-LABEL: @a_shift_before_the_sinks_stays(
// CHECK: hgraph.reduce max
func.func @a_shift_before_the_sinks_stays(%x: !X, %sinks: !Column) -> !X {
  %0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %top = hgraph.reduce max %0 [3] {keep_dims} : (!S) -> !Column
  %1 = hgraph.sub %0, %top : (!S, !Column) -> !S
  %2 = hgraph.concat %1, %sinks {axis = 3} : (!S, !Column) -> !Wide
  %3 = hgraph.softmax %2 {axis = 3} : (!Wide) -> !Wide
  %4 = hgraph.slice %3 starts [0, 0, 0, 0] sizes [2, 4, 8, 8] : (!Wide) -> !S
  // expected-remark @below {{not fused}}
  %5 = hgraph.matmul %4, %x : (!S, !X) -> !X
  return %5 : !X
}

// CHECK-LABEL: @one_op_gets_its_groups_and_its_diagonal(
// CHECK-NEXT: hgraph.attention %arg0, %arg1, %arg1 mask %arg2 {causal, scale
func.func @one_op_gets_its_groups_and_its_diagonal(%x: !X, %shared: tensor<2x1x8x16xf32>, %m: !Keys) -> !X {
  %rows = hgraph.iota {axis = 0} : tensor<8x1xi64>
  %columns = hgraph.iota {axis = 1} : tensor<1x8xi64>
  %lower = hgraph.less_equal %columns, %rows : (tensor<1x8xi64>, tensor<8x1xi64>) -> tensor<8x8xi1>
  %both = hgraph.and %lower, %m : (tensor<8x8xi1>, !Keys) -> tensor<2x1x8x8xi1>
  %k = hgraph.broadcast %shared : (tensor<2x1x8x16xf32>) -> !X
  %y = hgraph.attention %x, %k, %k mask %both {scale = 1.0} : (!X, !X, !X, tensor<2x1x8x8xi1>) -> !X
  return %y : !X
}

// CHECK-LABEL: @refusals(
// CHECK-NOT: hgraph.attention
!Half = tensor<2x4x8x8xf16>
func.func @refusals(%x: !X) -> (!X, !X, !S, !X, !X, !X) {
  %s0 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %w0 = hgraph.softmax %s0 {axis = 2} : (!S) -> !S
  // expected-remark @below {{not fused into attention: the softmax does not run over the keys}}
  %y0 = hgraph.matmul %w0, %x : (!S, !X) -> !X

  %s1 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %w1 = hgraph.softmax %s1 {axis = 3} : (!S) -> !S
  // expected-remark @below {{its scores or weights have other users}}
  %y1 = hgraph.matmul %w1, %x : (!S, !X) -> !X

  %s2 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %n2 = hgraph.cast %s2 : (!S) -> !Half
  %h2 = hgraph.softmax %n2 {axis = 3} : (!Half) -> !Half
  %w2 = hgraph.cast %h2 : (!Half) -> !S
  // expected-remark @below {{it rounds its scores more than its operands}}
  %y2 = hgraph.matmul %w2, %x : (!S, !X) -> !X

  %s4 = hgraph.matmul %x, %x {transpose_b, mma = #hgraph.mma<simt>} : (!X, !X) -> !S
  %w4 = hgraph.softmax %s4 {axis = 3} : (!S) -> !S
  // expected-remark @below {{the two products differ in `mma`}}
  %y4 = hgraph.matmul %w4, %x : (!S, !X) -> !X

  %s5 = hgraph.matmul %x, %x {transpose_b} : (!X, !X) -> !S
  %t5 = hgraph.transpose %s5 [0, 1, 3, 2] : (!S) -> !S
  %w5 = hgraph.softmax %t5 {axis = 3} : (!S) -> !S
  // expected-remark @below {{its scores are not just a product with elementwise changes}}
  %y5 = hgraph.matmul %w5, %x : (!S, !X) -> !X
  return %y0, %y1, %w1, %y2, %y4, %y5 : !X, !X, !S, !X, !X, !X
}
