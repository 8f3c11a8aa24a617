// RUN: hidet-opt %s --hidet-graph-pipeline | FileCheck %s

// CHECK: %[[DIVISOR:.*]] = hgraph.checked divisor %arg1
// CHECK: hgraph.div %arg0, %[[DIVISOR]]
func.func @main(%x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi32> {
  %0 = tosa.intdiv %x, %y : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
