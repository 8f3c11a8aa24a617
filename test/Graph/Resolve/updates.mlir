// RUN: hidet-opt %s --hidet-resolve-updates | FileCheck %s
// RUN: hidet-opt %s --hidet-resolve-updates=in-order | FileCheck %s --check-prefix=IN-ORDER

!Cache = tensor<4x100x8xf32>

// CHECK-LABEL: @one_tuple_needs_no_search
// CHECK-NOT: hgraph.reduce
// CHECK:     %[[NEW:.*]] = hgraph.update {{.*}} axes [1] starts [0, 0, 0]
// CHECK-SAME: (tensor<4x100x8xf32>, tensor<4x1x8xf32>, tensor<1x1x1xi64>)
// CHECK-NEXT: hgraph.write %[[NEW]]
func.func @one_tuple_needs_no_search(%s: !hgraph.state<!Cache>, %i: tensor<1xi64>,
                                     %u: tensor<4x8xf32>) {
  %0 = hgraph.read %s : !Cache
  %1 = hgraph.transpose %0 [1, 0, 2] : (!Cache) -> tensor<100x4x8xf32>
  %2 = hgraph.scatter_nd %1, %i, %u
      : (tensor<100x4x8xf32>, tensor<1xi64>, tensor<4x8xf32>) -> tensor<100x4x8xf32>
  %3 = hgraph.transpose %2 [1, 0, 2] : (tensor<100x4x8xf32>) -> !Cache
  hgraph.write %3 to %s : !Cache
  return
}

!Table = tensor<50000x64xf32>
!Rows = tensor<16x64xf32>

// CHECK-LABEL: @a_range_needs_no_search
// CHECK-NOT: hgraph.reduce
// CHECK:     hgraph.gather_nd %arg0
// CHECK-NEXT: hgraph.add
// CHECK-NEXT: hgraph.update %arg0
func.func @a_range_needs_no_search(%x: !Table, %i: tensor<i64>, %u: !Rows) -> !Table {
  %0 = hgraph.iota {axis = 0} : tensor<16x1xi64>
  %1 = hgraph.add %0, %i : (tensor<16x1xi64>, tensor<i64>) -> tensor<16x1xi64>
  %2 = hgraph.scatter_nd sum %x, %1, %u : (!Table, tensor<16x1xi64>, !Rows) -> !Table
  return %2 : !Table
}

// CHECK-LABEL: @broadcast_indices_are_searched_once
// CHECK: hgraph.reduce max {{.*}} : (tensor<16x16x1xi64>)
// CHECK: hgraph.update {{.*}} tensor<16x1xi64>)
func.func @broadcast_indices_are_searched_once(%x: !Table, %i: tensor<16x1xi64>, %u: !Rows) -> !Table {
  %0 = hgraph.broadcast %i : (tensor<16x1xi64>) -> tensor<16x64xi64>
  %1 = hgraph.scatter_elements %x, %0, %u {axis = 0} : (!Table, tensor<16x64xi64>, !Rows) -> !Table
  return %1 : !Table
}

// CHECK-LABEL: @a_histogram
// CHECK-NOT: hgraph.update
// CHECK: hgraph.accumulate sum
// CHECK-NOT: hgraph.update
// IN-ORDER-LABEL: @a_histogram
// IN-ORDER: hgraph.sort
// IN-ORDER: hgraph.reduce_bags sum
func.func @a_histogram(%s: !hgraph.state<tensor<16xf32>>, %i: tensor<9000xi64>,
                       %u: tensor<9000xf32>) {
  %0 = hgraph.read %s : tensor<16xf32>
  %1 = hgraph.scatter_elements sum %0, %i, %u {axis = 0}
      : (tensor<16xf32>, tensor<9000xi64>, tensor<9000xf32>) -> tensor<16xf32>
  hgraph.write %1 to %s : tensor<16xf32>
  return
}

// CHECK-LABEL: @many_positions_go_through_a_table
// CHECK-NOT: hgraph.reduce
// CHECK: hgraph.accumulate max {{.*}} -> tensor<1x50000x1xi32>
// CHECK: hgraph.update %arg0
func.func @many_positions_go_through_a_table(%x: !Table, %i: tensor<9000x1xi64>,
                                             %u: tensor<9000x64xf32>) -> !Table {
  %0 = hgraph.scatter_nd %x, %i, %u : (!Table, tensor<9000x1xi64>, tensor<9000x64xf32>) -> !Table
  return %0 : !Table
}

// CHECK-LABEL: @nested_slices
// CHECK:     %[[OLD:.*]] = hgraph.read
// CHECK-NOT: hgraph.slice
// CHECK:     %[[NEW:.*]] = hgraph.update %[[OLD]], {{.*}} starts [2, 3, 0] steps [1, 2, 1]
// CHECK-NEXT: hgraph.write %[[NEW]]
func.func @nested_slices(%s: !hgraph.state<!Cache>, %u: tensor<2x8xf32>) {
  %0 = hgraph.read %s : !Cache
  %1 = hgraph.slice %0 starts [2, 0, 0] sizes [1, 100, 8] : (!Cache) -> tensor<1x100x8xf32>
  %2 = hgraph.reshape %1 : (tensor<1x100x8xf32>) -> tensor<100x8xf32>
  %3 = hgraph.update %2, %u axes [] starts [3, 0] steps [2, 1]
      : (tensor<100x8xf32>, tensor<2x8xf32>) -> tensor<100x8xf32>
  %4 = hgraph.reshape %3 : (tensor<100x8xf32>) -> tensor<1x100x8xf32>
  %5 = hgraph.update %0, %4 axes [] starts [2, 0, 0] steps [1, 1, 1]
      : (!Cache, tensor<1x100x8xf32>) -> !Cache
  hgraph.write %5 to %s : !Cache
  return
}

// CHECK-LABEL: @a_slice_that_goes_elsewhere
// CHECK: hgraph.update {{.*}} starts [0, 3, 0]
// CHECK: hgraph.update {{.*}} starts [1, 0, 0]
func.func @a_slice_that_goes_elsewhere(%s: !hgraph.state<!Cache>, %u: tensor<1x2x8xf32>) {
  %0 = hgraph.read %s : !Cache
  %1 = hgraph.slice %0 starts [2, 0, 0] sizes [1, 100, 8] : (!Cache) -> tensor<1x100x8xf32>
  %2 = hgraph.update %1, %u axes [] starts [0, 3, 0] steps [1, 1, 1]
      : (tensor<1x100x8xf32>, tensor<1x2x8xf32>) -> tensor<1x100x8xf32>
  %3 = hgraph.update %0, %2 axes [] starts [1, 0, 0] steps [1, 1, 1]
      : (!Cache, tensor<1x100x8xf32>) -> !Cache
  hgraph.write %3 to %s : !Cache
  return
}

// CHECK-LABEL: @a_small_tensor_is_computed
// CHECK-NOT: hgraph.update
// CHECK:     hgraph.concat {{.*}}, %arg1, {{.*}} {axis = 1
func.func @a_small_tensor_is_computed(%x: !Cache, %u: tensor<4x2x8xf32>) -> !Cache {
  %0 = hgraph.update %x, %u axes [] starts [0, 3, 0] steps [1, 1, 1]
      : (!Cache, tensor<4x2x8xf32>) -> !Cache
  return %0 : !Cache
}

// CHECK-LABEL: @weights_are_computed
// CHECK-NOT: hgraph.update
// CHECK:     hgraph.concat
// CHECK:     hgraph.accumulate max
// CHECK-NOT: hgraph.update
func.func @weights_are_computed() -> !Table {
  %w = hgraph.parameter "w" : !Table
  %u = hgraph.parameter "u" : !Rows
  %i = hgraph.parameter "i" : tensor<16x1xi64>
  %0 = hgraph.update %w, %u axes [] starts [5, 0] steps [1, 1] : (!Table, !Rows) -> !Table
  %1 = hgraph.scatter_nd %0, %i, %u : (!Table, tensor<16x1xi64>, !Rows) -> !Table
  return %1 : !Table
}
