// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!image = !htask.buffer<[2, 9, 16], f16>

htask.task @steps_without_corners(%x: !image) -> (%y: !image) {
  // expected-error @+1 {{needs `steps`, `lower` and `upper` for all extents but the first and the last}}
  %0 = htask.tensor_map %x offset 0 extents [16, 9, 2] strides [1, 16, 144]
      #htask.swizzle<32> box [16, 64] {steps = array<i64: 1>} : !image
}

// -----

!image = !htask.buffer<[2, 9, 16], f16>

htask.task @too_few_taps(%x: !image) -> (%y: !image) {
  // expected-error @+1 {{has `windows` that do not fit its shape and its load}}
  %0 = htask.prologue : <[18, 16], f16> {
  ^bb0(%row: index, %k: index):
    %1 = htask.load %x[%row floordiv 9, %row mod 9, %k] : !image -> f16
    htask.yield %1 : f16
  } {windows = array<i64: 3, 1, 1, 1, 1>}
}
