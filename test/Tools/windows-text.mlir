// A model may have a byte order mark and CRLF line ends, and be UTF-16.

// RUN: %setup
// RUN: printf '\357\273\277' > windows.mlir && sed 's/$/\r/' %linear >> windows.mlir
// RUN: hidet-run windows.mlir --print-input-graph | FileCheck %s
// RUN: hidet-opt windows.mlir | FileCheck %s
// RUN: iconv -f UTF-8 -t UTF-16 %linear > wide.mlir
// RUN: hidet-run wide.mlir --print-input-graph | FileCheck %s
// CHECK: hgraph.matmul
