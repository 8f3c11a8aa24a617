// Inputs may come from the archives of numpy.savez and numpy.savez_compressed.

// RUN: %setup && %models
// DEFINE: %{run} = hidet-run --device=cpu pair.onnx

// RUN: %{run} --input stored.npz --json report.json | FileCheck %s
// RUN: grep '"name": "difference"' report.json
// RUN: %{run} --input compressed.npz | FileCheck %s
// RUN: %{run} --input zip64.npz | FileCheck %s
// RUN: %{run} --input unnamed.npz | FileCheck %s
// RUN: %{run} --input a=compressed.npz --input b=single.npz | FileCheck %s
// RUN: cat a.npy | %{run} --input a=/dev/stdin --input b=single.npz | FileCheck %s
// CHECK: output 0: f32[2] 9 18

// RUN: not %{run} --input misspelt.npz --random-inputs 2>&1 \
// RUN:   | grep "misspelt.npz: the model has no input 'c'"
// RUN: not %{run} --input b=misspelt.npz 2>&1 | grep "no array is named 'b'; the archive has 'a', 'c'"
// RUN: not %{run} --input stored.npz --input a=a.npy 2>&1 | grep "input 'a' is given twice"
// RUN: not %{run} --input flipped.npz 2>&1 | grep "flipped.npz: array 'a': the archive is damaged"
// RUN: not %{run} --input cut.npz 2>&1 | grep 'cut.npz: the archive is damaged or cut off'
// RUN: not %{run} --input pair.onnx 2>&1 | grep 'pair.onnx: not an .npz file'
