// An attribute of htask must be known, in its place, and in its range.

// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{has the unknown attribute "htask.weight"; those known are htask.cold_weights, htask.early_bytes,}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.weight = array<i32: 0>} {}

// -----

// expected-error @below {{has htask.target = "sm_70", expected sm_80, sm_86, sm_89, sm_90a or cpu}}
module attributes {htask.target = "sm_70"} {}

// -----

// expected-error @below {{has htask.space = 3 : i64, expected an integer from 0 to 2}}
module attributes {htask.space = 3} {}

// -----

// expected-error @below {{expected an integer from 0 to 2}}
module attributes {htask.space = 1 : ui8} {}

// -----

// expected-error @below {{expected an integer from 1 to}}
module attributes {htask.version = 0} {}

// -----

// expected-error @below {{unsupported format version 99}}
module attributes {htask.novelty, htask.version = 99} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{has htask.target, which belongs on 'builtin.module'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.target = "cpu"} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{expected an array<i32> of positions of the task's inputs}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.weights = array<i32: 1>} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{positions of the task's inputs}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.weights = array<i32: -1>} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{expected an array<i32>}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.weights = [0]} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{has htask.early_cache = false, expected no value}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.early_cache = false} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{expected a list of dictionaries with the position of an input}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.examples = [{input = 1}]} {}

// -----

// expected-error @below {{has htask.cold_weights, which belongs on 'htask.task'}}
module attributes {htask.cold_weights} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{which belongs on 'htask.kernel'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.reads_once} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{which belongs on 'scf.if'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.in_bounds} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{which belongs on 'gpu.func'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.vector_math} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{which belongs on a variant of an 'htask.template'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.knobs = {a = [1]}} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{which belongs on a variant of an 'htask.template'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.targets = ["sm_80"]} {}

// -----

!V = !htask.buffer<[4, 4], f32>
// expected-error @below {{which belongs on 'htask.call' or 'hplan.dispatch'}}
htask.task @t(%x: !V) -> (%y: !V) attributes {htask.origin = {}} {}

// -----

// expected-error @below {{which belongs on a task or its anchor}}
module attributes {htask.spans = #htask.exprs<n>} {}

// -----

!V = !htask.buffer<[4, 4], f32>
htask.task @t(%x: !V) -> (%y: !V) {
  // expected-error @below {{expected an #htask.exprs of symbols}}
  htask.matmul %x, %x into %y {htask.spans = #htask.exprs<var(0)>} : !V, !V, !V
}

// -----

!V = !htask.buffer<[4, 4], f32>
htask.task @t(%x: !V) -> (%y: !V) {
  htask.kernel blocks 1 threads 32 {
  ^bb0(%block: index, %thread: index):
    // expected-error @below {{expected an integer from 0}}
    htask.await_earlier_kernels {htask.early_bytes = -1}
  }
}

// -----

gpu.module @kernels {
  // expected-error @below {{expected 32 or 64}}
  gpu.func @k() kernel attributes {htask.index_bits = 16 : i32} {
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // expected-error @below {{argument #0 has htask.leaf = "n", expected an #htask.expr of symbols}}
  gpu.func @k(%n: i64 {htask.leaf = "n"}) kernel {
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // expected-error @below {{argument #0 has htask.multiple_of = 0 : i64, expected an integer from 1}}
  gpu.func @k(%n: i64 {htask.multiple_of = 0}) kernel {
    gpu.return
  }
}

// -----

// expected-error @below {{argument #0 has htask.leaf, which belongs on an argument of a 'gpu.func'}}
func.func private @f(i64 {htask.leaf = #htask.expr<n>})

// -----

!V = !htask.buffer<[4, 4], f32>
htask.task @t(%x: !V) -> (%y: !V) {
  htask.matmul %x, %x into %y : !V, !V, !V
}
func.func @main(%x: tensor<4x4xf32>) {
  // expected-error @below {{expected a dictionary of some of: the sizes bytes}}
  %0 = htask.call [@t](%x) {htask.origin = {flop = #htask.expr<1>}} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

!V = !htask.buffer<[4, 4], f32>
htask.task @t(%x: !V) -> (%y: !V) {
  htask.matmul %x, %x into %y : !V, !V, !V
}
func.func @main(%x: tensor<4x4xf32>) {
  // expected-error @below {{expected a dictionary of some of: the sizes bytes}}
  %0 = htask.call [@t](%x) {htask.origin = {bits = #htask.expr<n>}} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

!V = !htask.buffer<[4, 4], f32>
htask.task @t(%x: !V) -> (%y: !V) {
  htask.matmul %x, %x into %y : !V, !V, !V
}
func.func @main(%x: tensor<4x4xf32>) {
  // expected-error @below {{expected a dictionary of some of: the sizes bytes}}
  %0 = htask.call [@t](%x) {htask.origin = {ops = [1]}} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

!V = !htask.buffer<[1, 1, 4, 8], f16>
htask.task @t(%x: !V) -> (%y: !V) {
  // expected-error @below {{has additive = 0 : i64, expected no value}}
  htask.attention %x, %x, %x into %y {scale = 1.0, additive = 0} : !V, !V, !V, !V
}
