// RUN: hidet-opt %s --hidet-check-indices --hidet-check-indices \
// RUN:   | FileCheck %s --implicit-check-not=hgraph.checked

!Table = tensor<?x8xf32, #hgraph.dims<n>>
!I = tensor<3xi64>
!Rows = tensor<3x8xf32>

// CHECK-LABEL: @once_for_each_range
// CHECK-NEXT: %[[ROWS:.*]] = hgraph.checked index %arg1 [n] for "gather"
// CHECK-NEXT: hgraph.gather %arg0, %[[ROWS]]
// CHECK-NEXT: hgraph.gather_elements %arg0, %[[ROWS]]
// CHECK-NEXT: hgraph.checked index %arg1 [n, 8] for "gather_nd"
func.func @once_for_each_range(%x: !Table, %i: tensor<3x2xi64>) {
  %0 = hgraph.gather %x, %i {axis = 0} : (!Table, tensor<3x2xi64>) -> tensor<3x2x8xf32>
  %1 = hgraph.gather_elements %x, %i {axis = 0} : (!Table, tensor<3x2xi64>) -> tensor<3x2xf32>
  %2 = hgraph.gather_nd %x, %i {batch_dims = 0} : (!Table, tensor<3x2xi64>) -> tensor<3xf32>
  return
}

// CHECK-LABEL: @constants
// CHECK: %[[BEYOND:.*]] = hgraph.constant dense<[0, 8]>
// CHECK: hgraph.checked index %[[BEYOND]] [8]
// CHECK: %[[UNSIGNED:.*]] = hgraph.constant dense<255>
// CHECK: hgraph.checked index %[[UNSIGNED]] [8]
func.func @constants(%x: tensor<8xf32>) {
  %inside = hgraph.constant dense<[-8, 7]> : tensor<2xi8>
  %0 = hgraph.gather %x, %inside {axis = 0} : (tensor<8xf32>, tensor<2xi8>) -> tensor<2xf32>
  %beyond = hgraph.constant dense<[0, 8]> : tensor<2xi8>
  %1 = hgraph.gather %x, %beyond {axis = 0} : (tensor<8xf32>, tensor<2xi8>) -> tensor<2xf32>
  %unsigned = hgraph.constant dense<255> : tensor<ui8>
  %2 = hgraph.gather %x, %unsigned {axis = 0} : (tensor<8xf32>, tensor<ui8>) -> tensor<f32>
  return
}

// CHECK-LABEL: @in_range_by_construction
!All = tensor<?xi64, #hgraph.dims<n>>
func.func @in_range_by_construction(%x: !Table, %i: !I, %s: tensor<3x?xf32, #hgraph.dims<n>>) {
  %zero = hgraph.constant dense<0> : tensor<i64>
  %last = hgraph.evaluate [n - 1] : tensor<i64>
  %size = hgraph.evaluate [n] : tensor<i64>

  %iota = hgraph.iota {axis = 0} : !All
  %reversed = hgraph.sub %last, %iota : (tensor<i64>, !All) -> !All
  %0 = hgraph.gather %x, %iota {axis = 0} : (!Table, !All) -> !Table
  %1 = hgraph.gather %x, %reversed {axis = 0} : (!Table, !All) -> !Table

  %clamped = hgraph.clamp %i, %zero, %last : (!I, tensor<i64>, tensor<i64>) -> !I
  %positions = hgraph.checked position %clamped [n] for "embedding" : !I
  %2 = hgraph.gather %x, %positions {axis = 0} : (!Table, !I) -> !Rows

  %rest = hgraph.mod %i, %size : (!I, tensor<i64>) -> !I
  %3 = hgraph.gather %x, %rest {axis = 0} : (!Table, !I) -> !Rows

  %best = hgraph.reduce arg_max %s [1] : (tensor<3x?xf32, #hgraph.dims<n>>) -> !I
  %4 = hgraph.gather %x, %best {axis = 0} : (!Table, !I) -> !Rows

  %top = hgraph.top_k %s {axis = 1, k = 2} : (tensor<3x?xf32, #hgraph.dims<n>>) -> tensor<3x2xi64>
  %5 = hgraph.gather %x, %top {axis = 0} : (!Table, tensor<3x2xi64>) -> tensor<3x2x8xf32>
  return
}

// CHECK-LABEL: @nearly_in_range
// CHECK: hgraph.checked index {{.*}} [n] for "gather"
// CHECK: hgraph.checked position {{.*}} [n] for "signed"
// CHECK: hgraph.checked position {{.*}} [200] for "wrapped"
// CHECK: hgraph.checked divisor {{.*}} [] for "first is 0"
func.func @nearly_in_range(%x: !Table, %i: !I) {
  %one = hgraph.constant dense<1> : tensor<i64>
  %size = hgraph.evaluate [n] : tensor<i64>
  %iota = hgraph.iota {axis = 0} : !All
  %next = hgraph.add %iota, %one : (!All, tensor<i64>) -> !All
  %0 = hgraph.gather %x, %next {axis = 0} : (!Table, !All) -> !Table

  %rest = hgraph.rem %i, %size : (!I, tensor<i64>) -> !I
  %1 = hgraph.checked position %rest [n] for "signed" : !I

  %bytes = hgraph.iota {axis = 0} : tensor<200xi8>
  %2 = hgraph.checked position %bytes [200] for "wrapped" : tensor<200xi8>

  %3 = hgraph.checked divisor %next [] for "all are positive" : !All
  %4 = hgraph.checked divisor %iota [] for "first is 0" : !All
  return
}

// Of tuples, only the doubtful part is checked, and before it is broadcast.
// CHECK-LABEL: @tuples
// CHECK: %[[COLUMN:.*]] = hgraph.checked index %arg1 [8] for "gather_nd"
// CHECK: hgraph.broadcast %[[COLUMN]]
func.func @tuples(%x: tensor<3x8xf32>, %column: tensor<1x1xi64>) {
  %rows = hgraph.iota {axis = 0} : tensor<3x1xi64>
  %columns = hgraph.broadcast %column : (tensor<1x1xi64>) -> tensor<3x1xi64>
  %tuples = hgraph.concat %rows, %columns {axis = 1}
      : (tensor<3x1xi64>, tensor<3x1xi64>) -> tensor<3x2xi64>
  %0 = hgraph.gather_nd %x, %tuples {batch_dims = 0} : (tensor<3x8xf32>, tensor<3x2xi64>) -> tensor<3xf32>
  return
}

// CHECK-LABEL: @in_a_group
// CHECK:      hgraph.fusion
// CHECK-NEXT: hgraph.iota
// CHECK:      hgraph.fusion
// CHECK-NEXT: hgraph.gather
// CHECK-NEXT: hgraph.checked index %arg1 [n] for "gather"
// CHECK:      hgraph.checked index %arg1 [n] for "gather"
func.func @in_a_group(%x: !Table, %i: !I) {
  %all = hgraph.fusion : !All {
    %0 = hgraph.iota {axis = 0} : !All
    hgraph.yield %0 : !All
  }
  %1 = hgraph.fusion : !Rows {
    %2 = hgraph.gather %x, %all {axis = 0} : (!Table, !All) -> !Table
    %3 = hgraph.gather %2, %i {axis = 0} : (!Table, !I) -> !Rows
    hgraph.yield %3 : !Rows
  }
  %4 = hgraph.gather %x, %i {axis = 0} : (!Table, !I) -> !Rows
  return
}
