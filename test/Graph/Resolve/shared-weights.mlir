// Products that read one weight alike share one changed copy of it.

// RUN: hidet-opt %s --hidet-pack-weights=width=64 | FileCheck %s --check-prefix=PACKED
// PACKED:     %[[PANELS:.*]] = hgraph.transpose {{.*}} -> tensor<1x2x128x64xf16>
// PACKED-NOT: -> tensor<1x2x128x64xf16>
// PACKED:     hgraph.transpose %[[PANELS]]
// PACKED-NOT: -> tensor<1x2x128x64xf16>
// PACKED:     hgraph.transpose %[[PANELS]]

// RUN: hidet-opt %s --hidet-graph-pipeline=target=sm_80 | FileCheck %s --check-prefix=TURNED
// TURNED:         hgraph.transpose
// TURNED-NOT:     hgraph.transpose
// TURNED-COUNT-2: hgraph.matmul {{.*}}transpose_b

// RUN: hidet-opt %s --hidet-graph-pipeline='target=sm_80 int8-weights' | FileCheck %s --check-prefix=BYTES
// BYTES:     %[[STORED:.*]] = hgraph.fusion : tensor<128x128xi8>
// BYTES-NOT: hgraph.fusion : tensor<128x128xi8>
// BYTES:     hgraph.cast %[[STORED]]
// BYTES:     hgraph.matmul
// BYTES:     hgraph.cast %[[STORED]]
// BYTES:     hgraph.matmul

!m = tensor<128x128xf16>

func.func @main(%x: !m) -> !m {
  %w = hgraph.parameter "w" : !m
  %0 = hgraph.matmul %x, %w : !m
  %1 = hgraph.matmul %0, %w : !m
  return %1 : !m
}
