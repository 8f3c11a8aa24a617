// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @floats(%x: tensor<2xf32>) {
  // expected-error @below {{checks elements of the type 'f32'; it must be i8 to i64 or ui8 to ui64}}
  %0 = hgraph.checked index %x [4] for "gather" : tensor<2xf32>
  return
}

// -----

func.func @no_dim(%i: tensor<2xi64>) {
  // expected-error @below {{needs at least one dim}}
  %0 = hgraph.checked position %i [] for "gather" : tensor<2xi64>
  return
}

// -----

func.func @divisor_with_dim(%i: tensor<2xi64>) {
  // expected-error @below {{checks a divisor, which has no dims}}
  %0 = hgraph.checked divisor %i [4] for "div" : tensor<2xi64>
  return
}
