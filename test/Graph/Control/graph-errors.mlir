// RUN: hidet-opt %s --hidet-inline-calls --hidet-verify-graph --split-input-file --verify-diagnostics

func.func @main(%c: tensor<i1>, %k: tensor<i64>) {
  // expected-error @below {{the symbol `n` does not follow from the shapes of the inputs}}
  %0 = hgraph.evaluate [n] : tensor<i64>
  hgraph.define ["n"] = %k for "a test" : tensor<i64>
  return
}

// -----

func.func @main(%c: tensor<i1>, %k: tensor<i64>) {
  hgraph.if %c {
    hgraph.define ["n"] = %k for "a test" : tensor<i64>
    hgraph.yield
  } else {
    hgraph.yield
  }
  // expected-error @below {{the symbol `n` is used outside the region that defines it}}
  %0 = hgraph.evaluate [n] : tensor<i64>
  return
}

// -----

func.func @main(%c: tensor<i1>, %k: tensor<i64>, %x: tensor<?xf32, #hgraph.dims<n>>) {
  // expected-error @below {{the symbol `n` is defined here, but has a value already}}
  hgraph.define ["n"] = %k for "a test" : tensor<i64>
  return
}

// -----

func.func @main() {
  // expected-error @below {{unsupported call of @main: it calls itself}}
  func.call @main() : () -> ()
  return
}

// -----

func.func private @outside()
func.func @main() {
  // expected-error @below {{unsupported call of @outside: it has 0 blocks instead of one}}
  func.call @outside() : () -> ()
  return
}

// -----

func.func private @both(%a: !hgraph.state<tensor<4xf32>>, %b: !hgraph.state<tensor<4xf32>>) attributes {no_inline} {
  return
}
func.func @main(%s: !hgraph.state<tensor<4xf32>>) {
  // expected-error @below {{unsupported call of @both: it gets one state twice}}
  func.call @both(%s, %s) : (!hgraph.state<tensor<4xf32>>, !hgraph.state<tensor<4xf32>>) -> ()
  return
}
