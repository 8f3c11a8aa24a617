// A file of a format that is not read is named as what it is.

// RUN: %setup && %models
// DEFINE: %{run} = not hidet-run --device=cpu

// RUN: gzip -k head.onnx && %{run} head.onnx.gz 2>&1 | FileCheck %s --check-prefix=PACKED
// RUN: tar -cf head.tar head.onnx && %{run} head.tar 2>&1 | FileCheck %s --check-prefix=PACKED
// RUN: cp head.onnx.gz packed.onnx && %{run} packed.onnx 2>&1 | FileCheck %s --check-prefix=PACKED
// PACKED: it is compressed or an archive: unpack it first

// RUN: %{run} checkpoint.pt 2>&1 | FileCheck %s --check-prefix=TORCH
// RUN: %{run} head.onnx --weights checkpoint.pt 2>&1 | FileCheck %s --check-prefix=TORCH
// RUN: %{run} head.onnx --input x=checkpoint.pt 2>&1 | FileCheck %s --check-prefix=TORCH
// TORCH: checkpoint.pt: {{.*}}; it is a checkpoint of PyTorch

// RUN: %{run} head.textproto 2>&1 | FileCheck %s --check-prefix=TEXT
// RUN: %{run} head.json 2>&1 | FileCheck %s --check-prefix=TEXT
// RUN: %{run} head.onnxtxt 2>&1 | FileCheck %s --check-prefix=TEXT
// TEXT: it is ONNX as text

// RUN: not hidet-opt head.onnx 2>&1 | grep 'it is ONNX: convert it with hidet-translate'
