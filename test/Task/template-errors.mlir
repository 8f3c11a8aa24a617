// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!V = !htask.buffer<[1, n, 1], f32>
// expected-error @+1 {{needs only tasks: a definition, and then variants}}
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  // expected-error @+1 {{is a definition, so it needs inputs, one output, an anchor and no kernels}}
  htask.task @own(%x: !V) -> (%y: !V) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{is a variant, so it needs kernels and no anchor}}
  htask.task @own(%x: !V) -> (%y: !V) {
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{has a signature that is not the definition's}}
  htask.task @own() -> (%y: !V) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{uses `size`, which is neither a whole dim nor a knob}}
  htask.task @own(%x: !V) -> (%y: !V) {
    htask.kernel blocks size threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{expected a dictionary of lists of integers that are not negative}}
  htask.task @own(%x: !V) -> (%y: !V) attributes {htask.knobs = {a = [-1]}} {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{has a dim and a knob that are both named "n"}}
  htask.task @own(%x: !V) -> (%y: !V) attributes {htask.knobs = {n = [1]}} {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{has more than 64 settings}}
  htask.task @own(%x: !V) -> (%y: !V) attributes {htask.knobs = {a = [1, 2, 3, 4, 5], b = [1, 2, 3, 4], c = [1, 2, 3, 4]}} {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  // expected-error @+1 {{expected a list of some of sm_80}}
  htask.task @own(%x: !V) -> (%y: !V) attributes {htask.targets = ["sm_70"]} {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  htask.task @own(%x: !V) -> (%y: !V) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
      // expected-error @+1 {{can only be stored to}}
      %0 = htask.load %y[0, 0, 0] : !V -> f32
    }
  }
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  htask.task @own(%x: !V) -> (%y: !V) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
      %0 = htask.fragment.zero : !htask.fragment<spatial(8, 4) * repeat(1, 2)>
      // expected-error @+1 {{a vector of f32 whose length divides 2}}
      htask.fragment.for_each %0 worker %thread : !htask.fragment<spatial(8, 4) * repeat(1, 2)> {
      ^bb0(%i: index, %j: index, %values: vector<4xf32>):
      }
    }
  }
}

// -----

func.func @main(%x: tensor<1x8x1xf32>) {
  // expected-error @+1 {{which is not an htask.template}}
  %0 = htask.apply @main(%x) : (tensor<1x8x1xf32>) -> tensor<1x8x1xf32>
  return
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  htask.task @own(%x: !V) -> (%y: !V) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}
func.func @main(%x: tensor<1x8x1xf32>) {
  // expected-error @+1 {{has 0 inputs, but @t takes 1}}
  %0 = htask.apply @t() : () -> tensor<1x8x1xf32>
  return
}

// -----

!V = !htask.buffer<[1, n, 1], f32>
htask.template @t {
  htask.task @definition(%x: !V) -> (%y: !V) {
    htask.scan %x into %y : !V, !V
  }
  htask.task @own(%x: !V) -> (%y: !V) {
    htask.kernel blocks 1 threads 32 {
    ^bb0(%block: index, %thread: index):
    }
  }
}
func.func @main(%x: tensor<1x8x1xf32>) {
  // expected-error @+1 {{where @t takes [1, 8, 1]}}
  %0 = htask.apply @t(%x) : (tensor<1x8x1xf32>) -> tensor<1x9x1xf32>
  return
}
