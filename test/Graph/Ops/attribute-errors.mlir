// An attribute of hgraph must be known, in its place, and of its kind.

// RUN: hidet-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{has the unknown attribute "hgraph.enrty"; those known are hgraph.built_in, hgraph.entry,}}
module attributes {hgraph.enrty = @f} {}

// -----

// expected-error @below {{has hgraph.entry = "f", expected a symbol such as @main}}
module attributes {hgraph.entry = "f"} {}

// -----

// expected-error @below {{expected a symbol such as @main}}
module attributes {hgraph.entry = @a::@f} {}

// -----

// expected-error @below {{expected a dictionary of strings}}
module attributes {hgraph.built_in = {w = 1}} {}

// -----

// expected-error @below {{has hgraph.name, which belongs on an argument or a result of a function}}
module attributes {hgraph.name = "x"} {}

// -----

// expected-error @below {{has hgraph.entry, which belongs on 'builtin.module'}}
func.func private @f() attributes {hgraph.entry = @f}

// -----

// expected-error @below {{result #0 has the unknown attribute "hgraph.nmae"}}
func.func private @f() -> (tensor<4xf32> {hgraph.nmae = "y"})

// -----

// expected-error @below {{argument #0 has hgraph.name = "", expected a string that is not empty}}
func.func private @f(tensor<4xf32> {hgraph.name = ""})

// -----

// expected-error @below {{argument #0 has hgraph.managed, which belongs on an argument that is a state}}
func.func private @f(tensor<4xf32> {hgraph.managed})

// -----

!T = tensor<4x4xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has hgraph.f16_sums, which belongs on 'hgraph.matmul' or}}
  %0 = hgraph.relu %x {hgraph.f16_sums} : !T
  return
}

// -----

!T = tensor<4x4xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has hgraph.f16_sums = false, expected no value}}
  %0 = hgraph.matmul %x, %x {hgraph.f16_sums = false} : (!T, !T) -> !T
  return
}

// -----

!T = tensor<4x4xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has hgraph.quantizes, which belongs on 'hgraph.cast'}}
  %0 = hgraph.relu %x {hgraph.quantizes} : !T
  return
}

// -----

!T = tensor<4x4xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has hgraph.unpacks, which belongs on}}
  %0 = hgraph.relu %x {hgraph.unpacks} : !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @f(%x: !T) {
  // expected-error @below {{has wide = false, expected no value}}
  %0 = hgraph.matmul %x, %x {wide = false} : (!T, !T) -> !T
  return
}

// -----

!T = tensor<4x4xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has the unknown attribute "transposed_b"; those known are mma, transpose_a, transpose_b, wide}}
  %0 = hgraph.matmul %x, %x {transposed_b} : (!T, !T) -> !T
  return
}

// -----

!T = tensor<1x1x4x8xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has guarded = false, expected no value}}
  %0 = hgraph.attention %x, %x, %x {scale = 1.0, guarded = false} : (!T, !T, !T) -> !T
  return
}

// -----

!T = tensor<1x1x4x8xf16>
func.func @f(%x: !T) {
  // expected-error @below {{has the unknown attribute "casual"; those known are additive, causal, fill, guarded, mma, paged, scale, sinks, unrounded, window}}
  %0 = hgraph.attention %x, %x, %x {scale = 1.0, casual} : (!T, !T, !T) -> !T
  return
}
