// Writing a file changes its content, and nothing else.

// RUN: %setup && mkdir store
// DEFINE: %{run} = hidet-run %linear --device=cpu --dim rows=1 --random-weights

// RUN: touch m.hidet && chmod 600 m.hidet && %{run} --save m.hidet
// RUN: stat -c %%a m.hidet | grep 600

// RUN: ln -s store/new.hidet link.hidet && %{run} --save link.hidet && %{run} --save link.hidet
// RUN: test -L link.hidet && cmp store/new.hidet m.hidet
// RUN: touch one && ln one two && %{run} --json one && grep format_version two

// The report is all that the standard output gets, whatever that is.
// RUN: ln -s /dev/stdout stdout && %{run} --json stdout | %python -m json.tool
// RUN: echo first > log && %{run} --json stdout >> log && test -L stdout
// RUN: FileCheck %s < log
// CHECK: first
// CHECK-NEXT: {
// RUN: mkfifo pipe && sh -c '"$@" --json pipe & cat pipe; wait' sh %{run} | grep format_version
// RUN: test -p pipe

// RUN: echo earlier > out.mlir && not hidet-opt x.npy -o out.mlir && grep earlier out.mlir
