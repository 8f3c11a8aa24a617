// RUN: hidet-opt %s --split-input-file --hidet-apply-schedule \
// RUN:   | FileCheck %s --implicit-check-not=htask.kernel --implicit-check-not=htask.scratch

// TMA reads aligned operands where they lie.
// CHECK-LABEL: htask.task
// CHECK-NEXT: htask.tensor_map %in0
// CHECK-NEXT: htask.tensor_map %in1
// CHECK-NEXT: htask.kernel
module attributes {htask.target = "sm_90a"} {
  htask.task @t(%a: !htask.buffer<[128, 64], f16>, %b: !htask.buffer<[64, 128], f16>)
      -> (%c: !htask.buffer<[128, 128], f16>)
      attributes {schedule = #htask.schedule<wgmma, m = 64, n = 64, stages = 2, cluster = 1, parts = 1>} {
    htask.matmul %a, %b into %c : <[128, 64], f16>, <[64, 128], f16>, <[128, 128], f16>
  }
}

// -----

// A kernel pads odd rows.
// CHECK-LABEL: htask.task
// CHECK-NEXT: %[[A:.*]] = htask.scratch : <[128, [[#PADDED:]]], f16>
// CHECK-NEXT: htask.kernel
// CHECK:      htask.tensor_map %[[A]] offset 0 extents [65, 128] strides [1, [[#PADDED]]]
// CHECK-NEXT: htask.tensor_map %in1
// CHECK-NEXT: htask.kernel
module attributes {htask.target = "sm_90a"} {
  htask.task @t(%a: !htask.buffer<[128, 65], f16>, %b: !htask.buffer<[65, 128], f16>)
      -> (%c: !htask.buffer<[128, 128], f16>)
      attributes {schedule = #htask.schedule<wgmma, m = 64, n = 64, stages = 2, cluster = 1, parts = 1>} {
    htask.matmul %a, %b into %c : <[128, 65], f16>, <[65, 128], f16>, <[128, 128], f16>
  }
}

// -----

// An f32 operand is turned, so that it runs along K.
// CHECK-LABEL: htask.task
// CHECK-NEXT: htask.tensor_map %in0 {{.*}}rounds_to_tf32
// CHECK-NEXT: %[[B:.*]] = htask.scratch : <[128, 64], f32>
// CHECK-NEXT: htask.kernel
// CHECK:      htask.tensor_map %[[B]] {{.*}}rounds_to_tf32
// CHECK-NEXT: htask.kernel
module attributes {htask.target = "sm_90a"} {
  htask.task @t(%a: !htask.buffer<[128, 64], f32>, %b: !htask.buffer<[64, 128], f32>)
      -> (%c: !htask.buffer<[128, 128], f32>)
      attributes {schedule = #htask.schedule<wgmma, m = 64, n = 64, stages = 2, cluster = 1, parts = 1>} {
    htask.matmul %a, %b into %c {mma = #hgraph.mma<tf32>}
        : <[128, 64], f32>, <[64, 128], f32>, <[128, 128], f32>
  }
}

// -----

// For a compensated product, B is packed as a high and a low plane. A is split in registers.
// CHECK-LABEL: htask.task
// CHECK-NEXT: htask.tensor_map %in0
// CHECK-COUNT-2: htask.scratch : <[128, 64], f32>
// CHECK-NEXT: htask.kernel
// CHECK:      htask.kernel
// CHECK:      htask.mma wgmma_rs {{.*}}compensated
module attributes {htask.target = "sm_90a"} {
  htask.task @t(%a: !htask.buffer<[128, 64], f32>, %b: !htask.buffer<[64, 128], f32>)
      -> (%c: !htask.buffer<[128, 128], f32>)
      attributes {schedule = #htask.schedule<wgmma, m = 64, n = 64, stages = 2, cluster = 1, parts = 1>} {
    htask.matmul %a, %b into %c : <[128, 64], f32>, <[64, 128], f32>, <[128, 128], f32>
  }
}

// -----

// With `split`, a B that runs along K is read where it lies, and split in shared memory.
// CHECK-LABEL: htask.task
// CHECK:      htask.tensor_map %in0
// CHECK-NEXT: htask.tensor_map %in1
// CHECK-NEXT: htask.kernel
// CHECK:      htask.mma_fence
// CHECK:      htask.mma wgmma_rs {{.*}}compensated
module attributes {htask.target = "sm_90a"} {
  htask.task @t(%a: !htask.buffer<[128, 64], f32>, %b: !htask.buffer<[128, 64], f32>)
      -> (%c: !htask.buffer<[128, 128], f32>)
      attributes {schedule = #htask.schedule<wgmma, m = 64, n = 64, stages = 2, cluster = 1, split = 1, parts = 1>} {
    %bt = htask.prologue : <[64, 128], f32> {
    ^bb0(%k: index, %j: index):
      %0 = htask.load %b[%j, %k] : !htask.buffer<[128, 64], f32> -> f32
      htask.yield %0 : f32
    }
    htask.matmul %a, %bt into %c : <[128, 64], f32>, <[64, 128], f32>, <[128, 128], f32>
  }
}

// -----

// In a file of version 1, the mode `mma` stands for tf32.
// CHECK-LABEL: htask.task
// CHECK-NEXT: htask.tensor_map %in0 {{.*}}rounds_to_tf32
// CHECK-NEXT: htask.scratch
// CHECK-COUNT-2: htask.kernel
module attributes {htask.target = "sm_90a", htask.version = 1} {
  htask.task @t(%a: !htask.buffer<[128, 64], f32>, %b: !htask.buffer<[64, 128], f32>)
      -> (%c: !htask.buffer<[128, 128], f32>)
      attributes {schedule = #htask.schedule<wgmma, m = 64, n = 64, stages = 2, cluster = 1, parts = 1>} {
    htask.matmul %a, %b into %c {mma = #hgraph.mma<mma>}
        : <[128, 64], f32>, <[64, 128], f32>, <[128, 128], f32>
  }
}

// -----

// The threads of `mma_sync` copy any rows themselves.
// CHECK-LABEL: htask.task
// CHECK-NEXT: htask.kernel
// CHECK:      htask.copy_async %in0{{.*}} lanes 1 if
// CHECK:      htask.copy_async %in1{{.*}} lanes 8 if
module attributes {htask.target = "sm_90a"} {
  htask.task @t(%a: !htask.buffer<[128, 65], f16>, %b: !htask.buffer<[65, 128], f16>)
      -> (%c: !htask.buffer<[128, 128], f16>)
      attributes {schedule = #htask.schedule<mma_sync, m = 32, n = 32, warp_m = 16, warp_n = 16, stages = 2, parts = 1>} {
    htask.matmul %a, %b into %c : <[128, 65], f16>, <[65, 128], f16>, <[128, 128], f16>
  }
}
