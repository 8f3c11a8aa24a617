// RUN: hidet-opt %s --split-input-file --hidet-convert-task-to-plan | hidet-opt --split-input-file | FileCheck %s

// A read and a write of a state are copies, and a reshape is a view.
// CHECK-LABEL: hplan.entry @main
// CHECK-NEXT:    %[[STATE:.*]] = hplan.input "s" : <state [2, 2], f32>
// CHECK-NEXT:    %[[X:.*]] = hplan.input "" : <input [4], f32>
// CHECK-NEXT:    %[[OLD:.*]] = hplan.alloc : <transient [2, 2], f32>
// CHECK-NEXT:    hplan.copy %[[STATE]] to %[[OLD]]
// CHECK-NEXT:    %[[VIEW:.*]] = hplan.view %[[X]] : <input [4], f32> -> <input [2, 2], f32>
// CHECK-NEXT:    hplan.copy %[[VIEW]] to %[[STATE]]
// CHECK-NEXT:    hplan.return ["old"] %[[OLD]]
// CHECK-NOT:   func.func
func.func @main(%s: !hgraph.state<tensor<2x2xf32>> {hgraph.name = "s"}, %x: tensor<4xf32>)
    -> (tensor<2x2xf32> {hgraph.name = "old"}) {
  %old = hgraph.read %s : tensor<2x2xf32>
  %new = func.call @square(%x) : (tensor<4xf32>) -> tensor<2x2xf32>
  hgraph.write %new to %s : tensor<2x2xf32>
  return %old : tensor<2x2xf32>
}
func.func private @square(%x: tensor<4xf32>) -> tensor<2x2xf32> {
  %0 = hgraph.reshape %x : (tensor<4xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// -----

// What a loop swaps goes by way of temporaries.
// CHECK-LABEL: hplan.entry @main
// CHECK:         hplan.while
// CHECK:           hplan.copy %[[B:.*]] to %[[FIRST:[^ ]*]] : <transient [4]
// CHECK:           hplan.copy %[[A:.*]] to %[[SECOND:[^ ]*]] : <transient [4]
// CHECK:           hplan.copy %[[FIRST]] to %[[A]]
// CHECK:           hplan.copy %[[SECOND]] to %[[B]]
func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) {
  %r:2 = hgraph.while %c (%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%a: tensor<4xf32>, %b: tensor<4xf32>):
    hgraph.yield %c, %b, %a : tensor<i1>, tensor<4xf32>, tensor<4xf32>
  }
  return
}

// -----

// CHECK-LABEL: hplan.entry @main
// CHECK:         %[[Y:.*]] = hplan.variable : <transient [n], f32>
// CHECK:         hplan.if
// CHECK-NEXT:      hplan.assign ["n"] = [4] with %{{.*}} to %[[Y]]
// CHECK-NEXT:    else
// CHECK-NEXT:      hplan.assign ["n"] = [2] with %{{.*}} to %[[Y]]
func.func @main(%c: tensor<i1>, %x: tensor<4xf32>, %y: tensor<2xf32>) {
  %r = hgraph.if %c varying ["n"] -> tensor<?xf32, #hgraph.dims<n>> {
    hgraph.yield %x : tensor<4xf32>
  } else {
    hgraph.yield %y : tensor<2xf32>
  }
  return
}

// -----

// CHECK-LABEL: hplan.entry @first
// CHECK:       hplan.entry @second
func.func @first() { return }
func.func @second() { return }
