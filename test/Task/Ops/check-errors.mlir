// RUN: hidet-opt %s --split-input-file --verify-diagnostics

htask.task @floats(%x: !htask.buffer<[2], f32>) -> (%y: !htask.buffer<[2], f32>) {
  // expected-error @below {{checks elements of the type 'f32'}}
  htask.check index %x [4] for "gather" : <[2], f32>
}

// -----

htask.task @short_report() -> (%y: !htask.buffer<[2], f32>) {
  // expected-error @below {{expected '!htask.buffer<[2], i64>'}}
  %0 = htask.report divisor [] for "div" : <[1], i64>
}
