// A .hidet file needs no other file, and serves every shape.

// RUN: %setup
// RUN: %without_driver hidet-run %S/Inputs/prepared.mlir --weights w.safetensors --save m.hidet \
// RUN:   2>&1 | FileCheck %s --check-prefix=SAVED
// SAVED: note: compiling for the CPU
// SAVED: saved: m.hidet, for cpu

// RUN: hidet-run m.hidet --input x=x.npy | FileCheck %s --implicit-check-not=compiled
// CHECK: output 0: f16[2, 2] 101 402 103 404
// RUN: hidet-run m.hidet --input x=one-row.npy | grep 'f16.1, 2. 100 400'

// Saving it again changes nothing.
// RUN: hidet-run m.hidet --input x=x.npy --save again.hidet && cmp m.hidet again.hidet

// A flag for the target is obeyed, whatever has run.
// RUN: hidet-run %linear --weights w.safetensors --target=sm_90a --save gpu.hidet
// RUN: %without_driver hidet-run %linear --weights w.safetensors --target=sm_90a --dim rows=2 \
// RUN:   --check --save checked.hidet && cmp gpu.hidet checked.hidet
// RUN: %with_mock_gpu hidet-run gpu.hidet --dim rows=2 | grep 'device: cuda:0'

// RUN: %without_driver not hidet-run gpu.hidet 2>&1 | FileCheck %s --check-prefix=NO-GPU
// NO-GPU: error: gpu.hidet holds code for sm_90a: {{.*}}no CUDA driver
// RUN: not hidet-run gpu.hidet --device=cpu 2>&1 | FileCheck %s --check-prefix=CPU
// CPU: error: {{.*}}device cpu runs code for cpu, not for sm_90a
// RUN: not hidet-run gpu.hidet --target=sm_80 2>&1 | FileCheck %s --check-prefix=TARGET
// TARGET: error: gpu.hidet holds code for sm_90a, not for sm_80
// RUN: not hidet-run m.hidet --check 2>&1 | FileCheck %s --check-prefix=GRAPH
// RUN: not hidet-run m.hidet --fp16 2>&1 | FileCheck %s --check-prefix=GRAPH
// GRAPH: error: {{.*}} is unsupported for a .hidet file, which holds no graph
// RUN: head -c -20 m.hidet > cut.hidet && not hidet-run cut.hidet 2>&1 | grep 'cut.hidet: .*cut off'
// RUN: cp w.safetensors w.hidet && not hidet-run w.hidet 2>&1 | grep 'not a .hidet file'

// No file is left where the weights are missing or a check fails.
// RUN: not hidet-run %linear --device=cpu --save bad.hidet 2>&1 | grep 'missing weights'
// RUN: not hidet-run %linear --device=cpu --weights wrong-shape.safetensors --save bad.hidet
// RUN: %with_mock_gpu not hidet-run %linear --random-weights --dim rows=2 --check --save bad.hidet
// RUN: not ls bad.hidet*
// RUN: not hidet-run %linear --save m.bin 2>&1 | grep 'must end in .hidet'
