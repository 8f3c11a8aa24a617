// RUN: hidet-opt %s --split-input-file --verify-diagnostics --hidet-verify-graph --canonicalize --cse | FileCheck %s

// It has no result, and yet is not dead.
// CHECK: hgraph.require [-seq + 512, seq - 1] else "the \22table\22 is short"
func.func @main(%x: tensor<?xf32, #hgraph.dims<seq>>) {
  hgraph.require [512 - seq, seq - 1] else "the \"table\" is short"
  return
}

// -----

func.func @main(%x: tensor<?xf32, #hgraph.dims<seq>>) {
  // expected-error @below {{the symbol `rows` does not follow}}
  hgraph.require [rows - seq] else "too few rows"
  return
}

// -----

func.func @main() {
  // expected-error @below {{requires attribute}}
  "hgraph.require"() : () -> ()
  return
}
