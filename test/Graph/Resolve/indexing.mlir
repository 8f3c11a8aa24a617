// RUN: hidet-opt %s --hidet-resolve-indexing | FileCheck %s

// CHECK-LABEL: @top_k_of_a_vocabulary
// CHECK-NEXT: hgraph.sort %arg0 first [50] {axis = 0 : i64, descending}
func.func @top_k_of_a_vocabulary(%x: tensor<50257xf32>) -> tensor<50xi64> {
  %0 = hgraph.top_k %x {axis = 0, k = 50} : (tensor<50257xf32>) -> tensor<50xi64>
  return %0 : tensor<50xi64>
}

// To an arg min, NaN would be the least.
// CHECK-LABEL: @only_the_best
// CHECK-NEXT: hgraph.reduce arg_max
// CHECK-NEXT: hgraph.sort
func.func @only_the_best(%x: tensor<900xf32>) {
  %0 = hgraph.top_k %x {axis = 0, k = 1} : (tensor<900xf32>) -> tensor<1xi64>
  %1 = hgraph.top_k %x {axis = 0, k = 1, smallest} : (tensor<900xf32>) -> tensor<1xi64>
  return
}

// CHECK-LABEL: @short_searches_stay
// CHECK-NEXT: hgraph.top_k
// CHECK-NEXT: return
func.func @short_searches_stay(%x: tensor<900x8xf32>) {
  %0 = hgraph.top_k %x {axis = 1, k = 2} : (tensor<900x8xf32>) -> tensor<900x2xi64>
  return
}

// CHECK-LABEL: @positions_are_sorted_in_few_bits
// CHECK: hgraph.sort {{.*}} (tensor<900x8xui8>)
// CHECK: hgraph.sort {{.*}} (tensor<900x8xui16>)
func.func @positions_are_sorted_in_few_bits(%x: tensor<900x256xf32>, %y: tensor<900x257xf32>) {
  %0 = hgraph.top_k %x {axis = 1, k = 8} : (tensor<900x256xf32>) -> tensor<900x8xi64>
  %1 = hgraph.sort %0 first [900] {axis = 0} : (tensor<900x8xi64>) -> tensor<900x8xi64>
  %2 = hgraph.top_k %y {axis = 1, k = 8} : (tensor<900x257xf32>) -> tensor<900x8xi64>
  %3 = hgraph.sort %2 first [900] {axis = 0} : (tensor<900x8xi64>) -> tensor<900x8xi64>
  return
}
