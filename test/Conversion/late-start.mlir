// RUN: hidet-opt %s --hidet-kernel-pipeline=target=sm_90a | FileCheck %s --implicit-check-not=launch_dependents

// The next kernel starts where this one says, and not at its wait.
// CHECK: nvvm.griddepcontrol wait
// CHECK: nvvm.barrier0
// CHECK: nvvm.griddepcontrol launch_dependents
module attributes {htask.target = "sm_90a"} {
  htask.task @t() -> (%y: !htask.buffer<[32], f32>) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
      htask.sync block
      htask.start_next_kernel
    }
  }
}
