// RUN: hidet-opt %s --hidet-cache-pipeline --canonicalize | FileCheck %s
// RUN: hidet-opt %s --hidet-cache-pipeline --hidet-cache-pipeline --canonicalize | FileCheck %s
// RUN: hidet-opt %s --hidet-cache-pipeline --hidet-convert-to-f16 | FileCheck %s --check-prefix=F16

!Ids = tensor<?x?xi32, #hgraph.dims<b, s>>
!Padding = tensor<?x?xi64, #hgraph.dims<b, p + s>>
!Flags = tensor<?x?xi1, #hgraph.dims<b, p + s>>
!Mask = tensor<?x1x1x?xi1, #hgraph.dims<b, p + s>>
!Rows = tensor<?x?x32xf32, #hgraph.dims<b, s>>
!New = tensor<?x1x?x32xf32, #hgraph.dims<b, s>>
!Past = tensor<?x1x?x32xf32, #hgraph.dims<b, p>>
!All = tensor<?x1x?x32xf32, #hgraph.dims<b, p + s>>
!Logits = tensor<?x?x50xf32, #hgraph.dims<b, s>>

// CHECK-LABEL: func @main(
// CHECK-SAME: %[[TOKENS:[^:]*]]: tensor<?x?xi64, #hgraph.dims<b, s>> {hgraph.name = "tokens"},
// CHECK-SAME: %[[SELECTION:[^:]*]]: tensor<?xi32, #hgraph.dims<b>> {hgraph.name = "cache.selection"},
// CHECK-SAME: %[[LENGTHS:[^:]*]]: tensor<?xi32, #hgraph.dims<slots>> {hgraph.name = "cache.lengths"},
// CHECK-SAME: %[[KEYS:[^:]*]]: !hgraph.state<tensor<?x1x?x32xf32, #hgraph.dims<slots, capacity>>> {hgraph.managed, hgraph.name = "cache.keys.0"},
// CHECK-SAME: %[[VALUES:[^:]*]]: {{.*}} {hgraph.managed, hgraph.name = "cache.values.0"}) -> tensor<?x50xf32, #hgraph.dims<b>>
// CHECK: hgraph.gather %[[LENGTHS]], %[[SELECTION]]
// CHECK: hgraph.add {{.*}} tensor<?x1xi32, #hgraph.dims<b>>) -> tensor<?x?xi32, #hgraph.dims<b, s>>
// CHECK: hgraph.require [-s - max(0, capacity - s) + 50] else "too long"
// CHECK: %[[MASK:.*]] = hgraph.broadcast {{.*}} (tensor<i1>) -> tensor<?x1x1x?xi1, #hgraph.dims<b, capacity>>
// CHECK: hgraph.attention %[[NEW:[0-9]+]], %[[NEW]], %[[NEW]] mask %[[MASK]] cache(%[[KEYS]], %[[VALUES]], %[[LENGTHS]], %[[SELECTION]])
// CHECK: hgraph.slice {{.*}} starts [0, s - 1, 0] sizes [b, 1, 32]
// CHECK: hgraph.rms_norm {{.*}} -> tensor<?x32xf32, #hgraph.dims<b>>
// CHECK: hgraph.matmul {{.*}} -> tensor<?x50xf32, #hgraph.dims<b>>
// CHECK: hgraph.tanh

// F16: tensor<?x1x?x32xf16, #hgraph.dims<slots, capacity>>> {hgraph.managed, hgraph.name = "cache.keys.0"}
// F16-SAME: -> tensor<?x50xf32, #hgraph.dims<b>>
func.func @main(%positions: !Ids {hgraph.name = "position_ids"}, %ids: !Ids, %padding: !Padding,
                %keys: !Past, %values: !Past) -> (!All, !Logits, !All) {
  hgraph.require [50 - p - s] else "too long"
  %table = hgraph.parameter "table" : tensor<50x32xf32>
  %scale = hgraph.parameter "scale" : tensor<32xf32>
  %words = hgraph.gather %table, %ids {axis = 0} : (tensor<50x32xf32>, !Ids) -> !Rows
  %places = hgraph.gather %table, %positions {axis = 0} : (tensor<50x32xf32>, !Ids) -> !Rows
  %x = hgraph.add %words, %places : !Rows
  %new = hgraph.reshape %x : (!Rows) -> !New
  %k = hgraph.concat %keys, %new {axis = 2} : (!Past, !New) -> !All
  %v = hgraph.concat %values, %new {axis = 2} : (!Past, !New) -> !All
  %flags = hgraph.cast %padding : (!Padding) -> !Flags
  %mask = hgraph.reshape %flags : (!Flags) -> !Mask
  %y = hgraph.attention %new, %k, %v mask %mask {scale = 1.0, causal}
      : (!New, !All, !All, !Mask) -> !New
  %rows = hgraph.reshape %y : (!New) -> !Rows
  %normed = hgraph.rms_norm %rows, %scale {axis = 2, epsilon = 1.0e-5}
      : (!Rows, tensor<32xf32>) -> !Rows
  %raw = hgraph.matmul %normed, %table {transpose_b} : (!Rows, tensor<50x32xf32>) -> !Logits
  %logits = hgraph.tanh %raw : !Logits
  return %k, %logits, %v : !All, !Logits, !All
}
