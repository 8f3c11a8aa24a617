// RUN: hidet-opt %s --hidet-verify-graph --split-input-file --verify-diagnostics

// The only public function is the entry, and nothing else is checked.
module {
  func.func @model() { return }
  func.func private @other(%x: f32) { return }
  module @source {
    func.func @main(%x: f32) { return }
  }
}

// -----

// Without @main, each public function is an entry.
module {
  func.func @first() { return }
  // expected-error @below {{unsupported type 'f32'}}
  func.func @second(%x: f32) { return }
}

// -----

module attributes {hgraph.entry = @first} {
  func.func @first() { return }
  func.func @main(%x: f32) { return }
}

// -----

// expected-error @below {{there is no @main, and there are 0 public functions instead of one}}
module {
  func.func private @helper() { return }
}

// -----

// expected-error @below {{unsupported entry @main: it has 0 blocks instead of one}}
func.func private @main()
