// A run in which a requirement fails is an error: at each stage, on each device, and after saving.

// RUN: %setup
// RUN: hidet-run %s --device=cpu --dim seq=4 --check --draw-graph graph.dot --save cpu.hidet
// RUN: not hidet-run %s --device=cpu --dim seq=5 2>&1 | FileCheck %s
// RUN: not hidet-run %s --device=sim --dim seq=5 2>&1 | FileCheck %s
// RUN: hidet-run cpu.hidet --dim seq=1
// RUN: not hidet-run cpu.hidet --dim seq=5 2>&1 | FileCheck %s
// RUN: hidet-opt %s --hidet-pipeline=target=cpu --emit-bytecode -o lowered.mlirbc
// RUN: not hidet-run lowered.mlirbc --device=cpu --dim seq=5 2>&1 | FileCheck %s
// CHECK: error: the table is short: `-seq + 4` must not be negative, but is -1; seq is 5

// RUN: hidet-opt %s --hidet-convert-graph-to-linalg | FileCheck %s --check-prefix=LINALG
// LINALG: cf.assert {{.*}} "`-seq + 4` is negative"
// LINALG-NOT: hgraph.require

func.func @main(%x: tensor<?xf32, #hgraph.dims<seq>>) -> tensor<?xf32, #hgraph.dims<seq>> {
  hgraph.require [seq - 1, 4 - seq] else "the table is short"
  %0 = hgraph.neg %x : tensor<?xf32, #hgraph.dims<seq>>
  return %0 : tensor<?xf32, #hgraph.dims<seq>>
}
