// RUN: hidet-opt %s --hidet-find-weights | FileCheck %s

!Weight = !hplan.buffer<weight [4], f32>
!Temp = !hplan.buffer<transient [4], f32>
!Buffer = !htask.buffer<[4], f32>

htask.task @map(%x: !Buffer) -> (%y: !Buffer) {}
htask.task @by_symbol(%x: !Buffer) -> (%y: !Buffer) { htask.guard n at_least 1 }
htask.task @may_fail(%x: !Buffer) -> (%y: !Buffer) { htask.require 1 at_least 2 }

// CHECK-LABEL: @chains_run_at_load
// CHECK-COUNT-2: hplan.dispatch [@map] {{.*}} outs({{.*}} : <weight
// CHECK:         hplan.dispatch [@by_symbol] {{.*}} outs({{.*}} : <transient
hplan.entry @chains_run_at_load {
  %w = hplan.parameter "w" : !Weight
  %0 = hplan.alloc : !Temp
  hplan.dispatch [@map] ins(%w : !Weight) outs(%0 : !Temp)
  %1 = hplan.alloc : !Temp
  hplan.dispatch [@map] ins(%0 : !Temp) outs(%1 : !Temp)
  %2 = hplan.alloc : !Temp
  hplan.dispatch [@by_symbol] ins(%1 : !Temp) outs(%2 : !Temp)
  hplan.return [""] %2 : !Temp
}

// CHECK-LABEL: @only_what_cannot_fail_leaves_a_region
// CHECK:         hplan.view
// CHECK:         hplan.dispatch [@map] {{.*}} outs({{.*}} : <weight
// CHECK-NEXT:    hplan.while
// CHECK:           hplan.dispatch [@may_fail] {{.*}} outs({{.*}} : <transient
hplan.entry @only_what_cannot_fail_leaves_a_region {
  %c = hplan.input "" : <input [], i1>
  %w = hplan.parameter "w" : <weight [2, 2], f32>
  hplan.while %c : <input [], i1> {
    %flat = hplan.view %w : <weight [2, 2], f32> -> !Weight
    %0 = hplan.alloc : !Temp
    hplan.dispatch [@map] ins(%flat : !Weight) outs(%0 : !Temp)
    %1 = hplan.alloc : !Temp
    hplan.dispatch [@may_fail] ins(%flat : !Weight) outs(%1 : !Temp)
  }
  hplan.return []
}
