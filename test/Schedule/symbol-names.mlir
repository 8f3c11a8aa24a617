// The batch is the symbol of the outermost dim, whatever the symbols are called.

// RUN: sed 's/BATCH/a/g; s/SEQ/z/g' %s > %t.az.mlir
// RUN: sed 's/BATCH/z/g; s/SEQ/a/g' %s > %t.za.mlir

// DEFINE: %{space} = 0
// DEFINE: %{choose} = hidet-opt --hidet-task-pipeline="target=sm_90a space=%{space}"
// DEFINE: %{list} = grep -o 'htask.schedule<[^>]*>'
// DEFINE: %{compare} = %{choose} %t.az.mlir | %{list} > %t.az && %{choose} %t.za.mlir | %{list} | diff %t.az -
// RUN: %{compare}
// REDEFINE: %{space} = 1
// RUN: %{compare}

!Q = tensor<?x12x?x64xf16, #hgraph.dims<BATCH, SEQ>>
!A = tensor<?x?x512xf16, #hgraph.dims<BATCH, SEQ>>
!B = tensor<?x512x1024xf16, #hgraph.dims<BATCH>>
!C = tensor<?x?x1024xf16, #hgraph.dims<BATCH, SEQ>>
// Both symbols are in one dim, where their names decide the order of the terms.
!Joined = tensor<?x?xf32, #hgraph.dims<4 * BATCH + SEQ, SEQ>>

func.func @main(%q: !Q, %a: !A, %b: !B, %x: !Joined) -> (!Q, !C, !Joined) {
  %0 = hgraph.attention %q, %q, %q {scale = 0.125, causal} : (!Q, !Q, !Q) -> !Q
  %1 = hgraph.matmul %a, %b : (!A, !B) -> !C
  %2 = hgraph.softmax %x {axis = 1} : (!Joined) -> !Joined
  return %0, %1, %2 : !Q, !C, !Joined
}
