// A body is fused as any graph is. Its weights are prepared at load, and what no
// turn changes is computed before the loop.

// RUN: hidet-opt %s --hidet-graph-pipeline=target=sm_80 | FileCheck %s --check-prefix=GRAPH
// GRAPH:      func.func private @main_0
// GRAPH:        hgraph.parameter "w"
// GRAPH:        hgraph.matmul
// GRAPH-NEXT:   hgraph.add
// GRAPH-NEXT:   hgraph.tanh
// GRAPH:      func.func @main
// GRAPH-NEXT:   call @main_1
// GRAPH-NEXT:   hgraph.while
// GRAPH:          call @main_0
// GRAPH-NEXT:     hgraph.yield

// RUN: hidet-opt %s --hidet-task-pipeline=target=sm_80 | FileCheck %s --check-prefix=PLAN
// PLAN:      hplan.entry @main
// PLAN:        hplan.dispatch [@softmax_c0]
// PLAN:        hplan.dispatch [@exp_c0] {{.*}} outs({{.*}} : <weight
// PLAN:        hplan.while
// PLAN-NOT:      hplan.dispatch
// PLAN:          hplan.dispatch [@matmul_add_tanh_c0]
// PLAN-NOT:      hplan.dispatch
// PLAN:        hplan.return

// Compiling can stop after each pass, and gives the same code when it goes on.
// RUN: hidet-run %s --target=sm_80 --emit-ptx=%t.ptx
// DEFINE: %{resume} = -o %t.mlir && hidet-run %t.mlir --target=sm_80 --emit-ptx=%t.again && cmp %t.ptx %t.again
// DEFINE: %{plan} = --hidet-graph-pipeline=target=sm_80 --hidet-convert-graph-to-task --hidet-convert-task-to-plan
// RUN: hidet-opt %s --hidet-hoist-invariants --hidet-outline-graphs %{resume}
// RUN: hidet-opt %s --hidet-graph-pipeline=target=sm_80 %{resume}
// RUN: hidet-opt %s %{plan} %{resume}
// RUN: hidet-opt %s %{plan} --hidet-find-weights %{resume}
// RUN: hidet-opt %s %{plan} --hidet-find-weights --hidet-remove-copies %{resume}
// RUN: hidet-opt %s %{plan} --hidet-find-weights --hidet-remove-copies --hidet-free-buffers %{resume}
// RUN: hidet-opt %s %{plan} --hidet-plan-pipeline %{resume}

!T = tensor<64x128xf16>

func.func @main(%c: tensor<i1>, %x: !T) -> !T {
  %w = hgraph.parameter "w" : tensor<128x128xf16>
  %r = hgraph.while %c (%x) : (!T) -> !T {
  ^bb0(%h: !T):
    %bias = hgraph.softmax %x {axis = 1} : (!T) -> !T
    %v = hgraph.exp %w : tensor<128x128xf16>
    %0 = hgraph.matmul %h, %v : (!T, tensor<128x128xf16>) -> !T
    %1 = hgraph.add %0, %bias : !T
    %2 = hgraph.tanh %1 : !T
    hgraph.yield %c, %2 : tensor<i1>, !T
  }
  return %r : !T
}
