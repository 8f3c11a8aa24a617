// RUN: hidet-opt %s --split-input-file --verify-diagnostics

func.func @f(%0: tensor<4x2x8xf16>, %1: tensor<1x4x2x8xf16>) {
  // expected-error @+1 {{operand `query` has rank 3; it must have rank 4}}
  %y = hgraph.attention %0, %1, %1 {scale = 1.0}
      : (tensor<4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xi8>) {
  // expected-error @+1 {{unsupported element type}}
  %y = hgraph.attention %0, %0, %0 {scale = 1.0}
      : (tensor<1x4x2x8xi8>, tensor<1x4x2x8xi8>, tensor<1x4x2x8xi8>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>) {
  // expected-error @+1 {{has a `scale` that is not finite}}
  %y = hgraph.attention %0, %0, %0 {scale = 0x7FF0000000000000 : f64}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>) {
  // expected-error @+1 {{has a `fill`, but no mask of i1}}
  %y = hgraph.attention %0, %0, %0 {scale = 1.0, fill = 0.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<1x3x2x8xf16>) {
  // expected-error @+1 {{has 4 heads, which its 3 groups do not divide}}
  %y = hgraph.attention %0, %1, %1 {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x3x2x8xf16>, tensor<1x3x2x8xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<1x4x5x8xf16>) {
  // expected-error @+1 {{operand `key` has the type 'tensor<1x4x5x8xf16>'; it must be 'tensor<1x4x2x8xf16>'}}
  %y = hgraph.attention %0, %1, %0 {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x5x8xf16>, tensor<1x4x2x8xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<1x4x2x8xf32>) {
  // expected-error @+1 {{operand `value` has the type 'tensor<1x4x2x8xf32>'}}
  %y = hgraph.attention %0, %0, %1 {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf32>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<2xi32>) {
  // expected-error @+1 {{it must be a float or i1}}
  %y = hgraph.attention %0, %0, %0 mask %1 {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<2xi32>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<3xi1>) {
  // expected-error @+1 {{it must broadcast to 'tensor<1x4x2x2xi1>'}}
  %y = hgraph.attention %0, %0, %0 mask %1 {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<3xi1>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<3x4x9x8xf16>) {
  // expected-error @+1 {{needs a cache of keys and values of rank 4, lengths and a selection}}
  %y = hgraph.attention %0, %0, %0 cache(%1) {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<3x4x9x8xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<1x4x5x8xf16>, %2: tensor<3x4x9x8xf16>, %3: tensor<3x4x9x8xf16>, %4: tensor<3xi32>, %5: tensor<1xi32>) {
  // expected-error @+1 {{it must add one for each of its 2 queries}}
  %y = hgraph.attention %0, %1, %1 cache(%2, %3, %4, %5) {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x5x8xf16>, tensor<1x4x5x8xf16>, tensor<3x4x9x8xf16>, tensor<3x4x9x8xf16>, tensor<3xi32>, tensor<1xi32>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<3x4x9x8xf16>, %2: tensor<3x4x9x8xf16>, %3: tensor<1xi32>) {
  // expected-error @+1 {{operand `lengths` has the type 'tensor<1xi32>'; it must be 'tensor<3xi32>'}}
  %y = hgraph.attention %0, %0, %0 cache(%1, %2, %3, %3) {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<3x4x9x8xf16>, tensor<3x4x9x8xf16>, tensor<1xi32>, tensor<1xi32>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<3x4x9x8xf16>, %2: tensor<3xi32>, %3: tensor<1xi32>) {
  // expected-error @+1 {{they must be states, or arguments that nothing else uses}}
  %y = hgraph.attention %0, %0, %0 cache(%1, %1, %2, %3) {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<3x4x9x8xf16>, tensor<3x4x9x8xf16>, tensor<3xi32>, tensor<1xi32>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<2x2xi1>, %2: tensor<2x2xf16>) {
  // expected-error @+1 {{has 2 masks; it may have one, or one of floats and then one of i1}}
  %y = hgraph.attention %0, %0, %0 mask %1, %2 {scale = 1.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<2x2xi1>, tensor<2x2xf16>) -> tensor<1x4x2x8xf16>
  return
}

// -----

func.func @f(%0: tensor<1x4x2x8xf16>, %1: tensor<2x2xi1>, %2: tensor<2x2xf16>) {
  // expected-error @+1 {{has a `fill`, but its mask of floats stands for that}}
  %y = hgraph.attention %0, %0, %0 mask %2, %1 {scale = 1.0, fill = 0.0}
      : (tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<1x4x2x8xf16>, tensor<2x2xf16>, tensor<2x2xi1>) -> tensor<1x4x2x8xf16>
  return
}

// -----

!T = tensor<1x2x4x4xf16>
!F = tensor<f32>
func.func @f(%x: !T) {
  // expected-error @+1 {{has `sinks`, so the last operand after `mask` must be of floats}}
  %y = hgraph.attention %x, %x, %x {scale = 1.0, sinks} : (!T, !T, !T) -> !T
  return
}

// -----

!T = tensor<1x2x4x4xf16>
!F = tensor<f32>
func.func @f(%x: !T) {
  // expected-error @+1 {{their last dim must be 1}}
  %y = hgraph.attention %x, %x, %x mask %x {scale = 1.0, sinks} : (!T, !T, !T, !T) -> !T
  return
}

// -----

!T = tensor<1x2x4x4xf16>
!F = tensor<f32>
func.func @f(%x: !T) {
  // expected-error @+1 {{has a region with 2 arguments; it may have from 1 to 1}}
  %y = hgraph.attention %x, %x, %x {scale = 1.0} : (!T, !T, !T) -> !T scores {
  ^bb0(%s: !F, %t: !F):
    hgraph.yield %s : !F
  }
  return
}

// -----

!T = tensor<1x2x4x4xf16>
!F = tensor<f32>
func.func @f(%x: !T) {
  // expected-error @+1 {{it must take ('tensor<f32>', 'tensor<f16>')}}
  %y = hgraph.attention %x, %x, %x mask %x {scale = 1.0} : (!T, !T, !T, !T) -> !T scores {
  ^bb0(%s: !F, %t: !F):
    hgraph.yield %s : !F
  }
  return
}

// -----

!T = tensor<1x2x4x4xf16>
!F = tensor<f32>
func.func @f(%x: !T) {
  // expected-error @+1 {{has a region that must yield one 'tensor<f32>'}}
  %y = hgraph.attention %x, %x, %x {scale = 1.0} : (!T, !T, !T) -> !T scores {
  ^bb0(%s: !F):
    hgraph.yield
  }
  return
}

// -----

!T = tensor<1x2x4x4xf16>
!F = tensor<f32>
func.func @f(%x: !T) {
  // expected-error @+3 {{cannot change scores, as only elementwise ops and constants of rank 0 can}}
  %y = hgraph.attention %x, %x, %x {scale = 1.0} : (!T, !T, !T) -> !T scores {
  ^bb0(%s: !F):
    %0 = hgraph.broadcast %s : (!F) -> tensor<2xf32>
    hgraph.yield %s : !F
  }
  return
}
