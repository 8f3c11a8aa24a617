// RUN: hidet-opt %s --hidet-fuse | FileCheck %s

!Table = tensor<1000x64xf32>
!Row = tensor<1x64xf32>

// The old row is stored before the update, although its user comes after it.
// CHECK-LABEL: @the_old_row_meets_the_new
// CHECK: hgraph.slice %arg0
// CHECK: hgraph.update %arg0
// CHECK-NOT: %arg0
// CHECK: return
func.func @the_old_row_meets_the_new(%x: !Table, %u: !Row) -> !Row {
  %0 = hgraph.update %x, %u axes [] starts [5, 0] steps [1, 1] : (!Table, !Row) -> !Table
  %1 = hgraph.slice %x starts [5, 0] sizes [1, 64] : (!Table) -> !Row
  %2 = hgraph.slice %0 starts [5, 0] sizes [1, 64] : (!Table) -> !Row
  %3 = hgraph.sub %2, %1 : !Row
  return %3 : !Row
}

// CHECK-LABEL: @a_reduction_stays_above
// CHECK: hgraph.reduce
// CHECK: hgraph.update %arg0
// CHECK: hgraph.add
func.func @a_reduction_stays_above(%x: !Table, %u: !Row) -> !Row {
  %0 = hgraph.reduce sum %x [0] {keep_dims} : (!Table) -> !Row
  %1 = hgraph.update %x, %u axes [] starts [5, 0] steps [1, 1] : (!Table, !Row) -> !Table
  %2 = hgraph.slice %1 starts [5, 0] sizes [1, 64] : (!Table) -> !Row
  %3 = hgraph.add %0, %2 : !Row
  return %3 : !Row
}
