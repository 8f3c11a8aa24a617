// RUN: hidet-opt %s --hidet-place-barriers --hidet-place-barriers | FileCheck %s

!State = !hplan.buffer<state [4], f32>
!Buffer = !htask.buffer<[4], f32>

htask.task @map(%x: !Buffer) -> (%y: !Buffer) {}
htask.task @eager(%x: !Buffer) -> (%y: !Buffer) attributes {htask.early_cache} {}

// CHECK-LABEL: @one_kernel
// CHECK-NOT:     hplan.barrier
hplan.entry @one_kernel {
  %a = hplan.input "" : !State
  %b = hplan.input "" : !State
  hplan.dispatch [@map] ins(%a : !State) outs(%b : !State)
  hplan.return []
}

// CHECK-LABEL: @several
// CHECK:         hplan.barrier
// CHECK-NEXT:    hplan.dispatch [@map]
// CHECK-NEXT:    hplan.dispatch [@eager] {{.*}} early [0]
// CHECK-NEXT:    hplan.barrier
// CHECK-NEXT:    hplan.dispatch [@eager] {{.*}} early [0]
// CHECK-NEXT:    hplan.while
// CHECK-NEXT:      hplan.barrier
// CHECK-NEXT:      hplan.dispatch
// CHECK-NEXT:    }
// CHECK-NEXT:    hplan.barrier
// CHECK-NEXT:    hplan.dispatch
hplan.entry @several {
  %c = hplan.input "" : <input [], i1>
  %a = hplan.input "" : !State
  %b = hplan.input "" : !State
  hplan.dispatch [@map] ins(%a : !State) outs(%b : !State)
  hplan.dispatch [@eager] ins(%a : !State) outs(%b : !State)
  hplan.dispatch [@eager] ins(%b : !State) outs(%a : !State)
  hplan.while %c : <input [], i1> {
    hplan.dispatch [@map] ins(%a : !State) outs(%b : !State)
  }
  hplan.dispatch [@map] ins(%a : !State) outs(%b : !State)
  hplan.return []
}
