// RUN: hidet-opt %s --split-input-file --verify-diagnostics

hplan.entry @main {
  %t = hplan.alloc : <transient [4], f32>
  hplan.free %t : <transient [4], f32>
  // expected-error @below {{uses a buffer that has been freed}}
  hplan.return [""] %t : <transient [4], f32>
}

// -----

hplan.entry @main {
  %c = hplan.input "" : <input [], i1>
  %t = hplan.alloc : <transient [4], f32>
  hplan.while %c : <input [], i1> {
  // expected-error @below {{needs an hplan.alloc or an hplan.variable of its block}}
  hplan.free %t : <transient [4], f32>
  }
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{which is read-only}}
  hplan.dispatch [@map] ins(%t : <transient [4], f32>) outs(%x : <input [4], f32>)
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{takes a buffer twice that it writes}}
  hplan.dispatch [@map] ins(%t : <transient [4], f32>) outs(%t : <transient [4], f32>)
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %n = hplan.alloc : <weight [4], f32>
  // expected-error @below {{writes a weight, so it must stand in no branch or loop, use only weights}}
  hplan.dispatch [@map] ins(%x : <input [4], f32>) outs(%n : <weight [4], f32>)
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %n = hplan.alloc : <weight [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{reads a weight before it is computed}}
  hplan.dispatch [@map] ins(%n : <weight [4], f32>) outs(%t : <transient [4], f32>)
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %w = hplan.parameter "w" : <weight [4], f32>
  %n = hplan.alloc : <weight [4], f32>
  hplan.dispatch [@map] ins(%w : <weight [4], f32>) outs(%n : <weight [4], f32>)
  // expected-error @below {{writes a weight that has a value already}}
  hplan.dispatch [@map] ins(%w : <weight [4], f32>) outs(%n : <weight [4], f32>)
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %s = hplan.input "" : <state [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  hplan.barrier
  hplan.dispatch [@map] ins(%t : <transient [4], f32>) outs(%s : <state [4], f32>)
  // expected-error @below {{reads its input 0 early, so it needs a barrier after the last write}}
  hplan.dispatch [@map] ins(%s : <state [4], f32>) outs(%t : <transient [4], f32>) early [0]
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{names the position 2, which must be below 2}}
  hplan.dispatch [@map] ins(%x : <input [4], f32>) outs(%t : <transient [4], f32>) updates [2]
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{updates other buffers than @map does}}
  hplan.dispatch [@map] ins(%x : <input [4], f32>) outs(%t : <transient [4], f32>) updates [1]
  hplan.return []
}

// -----

htask.task @map(%x: !htask.buffer<[4], f32>) -> (%y: !htask.buffer<[4], f32>) {}
hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [5], f32>
  // expected-error @below {{has types that differ from those of @map}}
  hplan.dispatch [@map] ins(%x : <input [4], f32>) outs(%t : <transient [5], f32>)
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{calls @map, which is not an htask.task}}
  hplan.dispatch [@map] ins(%x : <input [4], f32>) outs(%t : <transient [4], f32>)
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{must be transient or state buffer}}
  hplan.copy %t to %x : <transient [4], f32> to <input [4], f32>
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  // expected-error @below {{needs buffers of one size and element type}}
  %v = hplan.view %x : <input [4], f32> -> <input [5], f32>
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  // expected-error @below {{cannot change the kind of a buffer}}
  %v = hplan.view %x : <input [4], f32> -> <transient [4], f32>
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  // expected-error @below {{needs a buffer of 1 i1}}
  hplan.while %x : <input [4], f32> {}
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  // expected-error @below {{needs a buffer of 1 i64}}
  hplan.define ["n"] = %x for "a test" : <input [4], f32>
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  %t = hplan.alloc : <transient [4], f32>
  // expected-error @below {{assigns only to an hplan.variable}}
  hplan.assign ["n"] = [4] with %x to %t : <input [4], f32> to <transient [4], f32>
  hplan.return []
}

// -----

hplan.entry @main {
  // expected-error @below {{which does not fit}}
  %c = hplan.constant (dense<1.0> : tensor<2xf32>) : <weight [4], f32>
  hplan.return []
}

// -----

hplan.entry @main {
  %x = hplan.input "" : <input [4], f32>
  // expected-error @below {{has 0 names for 1 outputs}}
  hplan.return [] %x : <input [4], f32>
}

// -----

hplan.entry @main {
  // expected-error @below {{is unsupported in a plan}}
  %0 = hgraph.constant dense<1> : tensor<i32>
  hplan.return []
}
