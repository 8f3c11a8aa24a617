// A crash is ours to mend, so its message names this project and not LLVM.

// Opening the pipe waits until the tool has set up its handlers and reads.
// RUN: rm -f %t.pipe && mkfifo %t.pipe
// RUN: sh -c 'ulimit -c 0; hidet-opt "$0" & exec 3>"$0"; kill -ABRT $!; exec 3>&-; wait' %t.pipe 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=github.com/llvm
// CHECK: hidet-mlir has crashed
// CHECK: Program arguments: hidet-opt
