// RUN: hidet-opt %s --hidet-remove-copies | FileCheck %s

!State = !hplan.buffer<state [4], f32>
!Input = !hplan.buffer<input [4], f32>
!Temp = !hplan.buffer<transient [4], f32>
!Flag = !hplan.buffer<input [], i1>

htask.task @update() -> (%y: !htask.buffer<[4], f32>) attributes {state = array<i32: 0>} {}
htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}

// CHECK-LABEL: @state_is_updated_where_it_is
// CHECK-NEXT:    %[[S:.*]] = hplan.input
// CHECK-NEXT:    hplan.dispatch [@update] outs(%[[S]] : <state
// CHECK-NEXT:    hplan.return
hplan.entry @state_is_updated_where_it_is {
  %s = hplan.input "" : !State
  %old = hplan.alloc : !Temp
  hplan.copy %s to %old : !State to !Temp
  %new = hplan.alloc : !Temp
  hplan.copy %old to %new : !Temp to !Temp
  hplan.dispatch [@update] outs(%new : !Temp) updates [0]
  hplan.copy %new to %s : !Temp to !State
  hplan.return []
}

// CHECK-LABEL: @an_old_value_that_is_needed_takes_one_copy
// CHECK-NEXT:    %[[S:.*]] = hplan.input
// CHECK-NEXT:    %[[OLD:.*]] = hplan.alloc
// CHECK-NEXT:    hplan.copy %[[S]] to %[[OLD]]
// CHECK-NEXT:    hplan.dispatch [@update] outs(%[[S]]
// CHECK-NEXT:    hplan.return [""] %[[OLD]]
hplan.entry @an_old_value_that_is_needed_takes_one_copy {
  %s = hplan.input "" : !State
  %old = hplan.alloc : !Temp
  hplan.copy %s to %old : !State to !Temp
  %new = hplan.alloc : !Temp
  hplan.copy %old to %new : !Temp to !Temp
  hplan.dispatch [@update] outs(%new : !Temp) updates [0]
  hplan.copy %new to %s : !Temp to !State
  hplan.return [""] %old : !Temp
}

// CHECK-LABEL: @an_input_is_never_written
// CHECK:         hplan.copy
hplan.entry @an_input_is_never_written {
  %x = hplan.input "" : !Input
  %new = hplan.alloc : !Temp
  hplan.copy %x to %new : !Input to !Temp
  hplan.dispatch [@update] outs(%new : !Temp) updates [0]
  hplan.return [""] %new : !Temp
}

// CHECK-LABEL: @a_kernel_does_not_write_what_it_reads
// CHECK:         hplan.dispatch [@map] ins(%[[S:.*]] : <state{{.*}} outs(%[[NEW:.*]] : <transient
// CHECK-NEXT:    hplan.copy %[[NEW]] to %[[S]]
hplan.entry @a_kernel_does_not_write_what_it_reads {
  %s = hplan.input "" : !State
  %new = hplan.alloc : !Temp
  hplan.dispatch [@map] ins(%s : !State) outs(%new : !Temp)
  hplan.copy %new to %s : !Temp to !State
  hplan.return []
}

// CHECK-LABEL: @branches_write_their_result
// CHECK-NOT:     hplan.copy
hplan.entry @branches_write_their_result {
  %c = hplan.input "" : !Flag
  %x = hplan.input "" : !Input
  %y = hplan.alloc : !Temp
  hplan.dispatch [@map] ins(%x : !Input) outs(%y : !Temp)
  %result = hplan.alloc : !Temp
  hplan.if %c : !Flag {
    %z = hplan.alloc : !Temp
    hplan.dispatch [@map] ins(%x : !Input) outs(%z : !Temp)
    hplan.copy %z to %result : !Temp to !Temp
  } else {
    hplan.copy %y to %result : !Temp to !Temp
  }
  hplan.return [""] %result : !Temp
}

// The next turn reads %y again, though nothing does after the loop.
// CHECK-LABEL: @a_loop_keeps_what_it_reads
// CHECK:         hplan.while
// CHECK:           hplan.copy
hplan.entry @a_loop_keeps_what_it_reads {
  %c = hplan.input "" : !Flag
  %x = hplan.input "" : !Input
  %y = hplan.alloc : !Temp
  hplan.dispatch [@map] ins(%x : !Input) outs(%y : !Temp)
  hplan.while %c : !Flag {
    %new = hplan.alloc : !Temp
    hplan.copy %y to %new : !Temp to !Temp
    hplan.dispatch [@update] outs(%new : !Temp) updates [0]
  }
  hplan.return []
}

// CHECK-LABEL: @another_shape_becomes_a_view
// CHECK-NEXT:    %[[S:.*]] = hplan.input
// CHECK-NEXT:    %[[VIEW:.*]] = hplan.view %[[S]] : <state [2, 2], f32> -> <state [4], f32>
// CHECK-NEXT:    hplan.dispatch [@update] outs(%[[VIEW]]
// CHECK-NEXT:    hplan.return
hplan.entry @another_shape_becomes_a_view {
  %s = hplan.input "" : <state [2, 2], f32>
  %new = hplan.alloc : !Temp
  hplan.copy %s to %new : <state [2, 2], f32> to !Temp
  hplan.dispatch [@update] outs(%new : !Temp) updates [0]
  hplan.copy %new to %s : !Temp to <state [2, 2], f32>
  hplan.return []
}
