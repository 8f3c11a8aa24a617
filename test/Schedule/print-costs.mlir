// RUN: hidet-opt %s --hidet-graph-pipeline --hidet-convert-graph-to-task \
// RUN:   --hidet-enumerate-candidates=print-costs -o %t | FileCheck %s
// RUN: not grep htask.schedule %t

// CHECK: "costs":{"mma_sync {{[^"]*}}":"{{[^"]*}}tiledStart
// CHECK-SAME: "wgmma {{[^"]*}}":"{{[^"]*}}wgmmaStart
// CHECK-SAME: "task":"matmul"
func.func @main(%a: tensor<256x256xf16>) -> tensor<256x256xf16> {
  %c = hgraph.matmul %a, %a : tensor<256x256xf16>
  return %c : tensor<256x256xf16>
}
