// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!X = !htask.buffer<[2, 8, 1], f32>
htask.task @f(%x: !X) -> (%y: !X) {
  // expected-error @below {{and an output of [outer, count, inner] that holds i64}}
  htask.sort %x into %y : !X, !X
}

// -----

!X = !htask.buffer<[2, 8, 1], f32>
htask.task @f(%x: !X) -> (%y: !X) {
  // expected-error @below {{has an unsupported kind, expected product, min or max}}
  htask.cumulate mean %x into %y : !X, !X
}

// -----

!X = !htask.buffer<[2, 8, 1], f32>
htask.task @f(%x: !X) -> (%y: !X) {
  // expected-error @below {{expected integers that broadcast to the values}}
  htask.accumulate sum %x at %x with %x into %y : !X, !X, !X, !X
}

// -----

!X = !htask.buffer<[8], f16>
htask.task @f(%x: !X) -> (%y: !X) {
  htask.kernel blocks 1 threads 8 {
  ^bb0(%block: index, %thread: index):
    %0 = htask.load %x[%thread] : !X -> f16
    // expected-error @below {{has the kind addf on 'f16', expected addf on f32 or f64}}
    htask.atomic addf %0, %y[0] : f16 -> !X
  }
}

// -----

!X = !htask.buffer<[8], i32>
htask.task @f(%x: !X) -> (%y: !X) {
  htask.kernel blocks 1 threads 8 {
  ^bb0(%block: index, %thread: index):
    %0 = htask.load %x[%thread] : !X -> i32
    // expected-error @below {{writes an input or a prologue}}
    htask.atomic addi %0, %x[0] : i32 -> !X
  }
}
