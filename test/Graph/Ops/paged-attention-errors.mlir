// RUN: hidet-opt %s --split-input-file --verify-diagnostics

!Q = tensor<2x2x4x8xf16>
!K = tensor<2x2x4x8xf16>
!Pool = tensor<5x2x16x8xf16>
!Table = tensor<3x6xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages) {
  // expected-error @+1 {{is paged, so its batch must be 1, not 2}}
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 1.0, paged}
      : (!Q, !K, !K, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!Q = tensor<1x2x4x8xf16>
!K = tensor<1x2x4x8xf16>
!Pool = tensor<5x2x?x8xf16, #hgraph.dims<page>>
!Table = tensor<3x6xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages) {
  // expected-error @+1 {{has pages of page rows; that must be a constant}}
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 1.0, paged}
      : (!Q, !K, !K, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!Q = tensor<1x2x4x8xf16>
!K = tensor<1x2x4x8xf16>
!Pool = tensor<5x2x16x8xf16>
!Table = tensor<3x5xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages) {
  // expected-error @+1 {{operand `table` has the type 'tensor<3x5xi32>'; it must be 'tensor<3x6xi32>'}}
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 1.0, paged}
      : (!Q, !K, !K, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!Q = tensor<1x2x4x8xf16>
!K = tensor<1x2x3x8xf16>
!Pool = tensor<5x2x16x8xf16>
!Table = tensor<3x6xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages) {
  // expected-error @+1 {{adds 3 keys to its cache; it must add one for each of its 4 queries}}
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 1.0, paged, causal}
      : (!Q, !K, !K, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!Q = tensor<1x2x4x8xf16>
!K = tensor<1x2x4x8xf16>
!Pool = tensor<5x2x16x8xf16>
!Table = tensor<3x6xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages, %m: tensor<2x1x7xf16>) {
  // expected-error @+1 {{it must broadcast to 'tensor<1x2x4x1xf16>'}}
  %y = hgraph.attention %q, %k, %k mask %m cache(%keys, %values, %table, %pages) {scale = 1.0, paged}
      : (!Q, !K, !K, tensor<2x1x7xf16>, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!Q = tensor<1x2x4x8xf16>
!K = tensor<1x2x4x8xf16>
!Pool = tensor<5x2x16x8xf16>
!Table = tensor<3x6xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages) {
  // expected-error @+1 {{has a `window`, so it must be paged and causal}}
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 1.0, paged, window = 4}
      : (!Q, !K, !K, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!Q = tensor<1x2x4x8xf16>
!K = tensor<1x2x4x8xf16>
!Pool = tensor<5x2x16x8xf16>
!Table = tensor<3x6xi32>
!Pages = tensor<9xi32>
func.func @f(%q: !Q, %k: !K, %keys: !Pool, %values: !Pool, %table: !Table, %pages: !Pages) {
  // expected-error @+1 {{has `window` = 0 : i64; it must be an i64 from 1 to}}
  %y = hgraph.attention %q, %k, %k cache(%keys, %values, %table, %pages) {scale = 1.0, paged, causal, window = 0}
      : (!Q, !K, !K, !Pool, !Pool, !Table, !Pages) -> !Q
  return
}

// -----

!T = tensor<1x2x4x8xf16>
func.func @f(%x: !T) {
  // expected-error @+1 {{needs a cache of keys and values of rank 4, a table and pages}}
  %y = hgraph.attention %x, %x, %x {scale = 1.0, paged} : (!T, !T, !T) -> !T
  return
}
