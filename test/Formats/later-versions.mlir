// A file of a later release is refused, not misread.

// RUN: %setup

// The bytes are the dialect's name, and a section that holds its version.
// RUN: env LC_ALL=C sed 's/\x0b\x07\x03\x03/\x0b\x07\x03\x05/' %S/Inputs/version1.mlirbc > later.mlirbc
// RUN: not hidet-run later.mlirbc 2>&1 | FileCheck %s --check-prefix=BYTECODE
// BYTECODE: later.mlirbc{{.*}}unsupported version 2 of the dialect hgraph; this release reads up to 1

// RUN: sed 's/htask.version = 1/htask.version = 3/' %S/Inputs/version1-lowered.mlir > later.mlir
// RUN: not hidet-run later.mlir 2>&1 | FileCheck %s --check-prefix=LOWERED
// LOWERED: later.mlir{{.*}}unsupported format version 3; this release reads up to 2

// RUN: env LC_ALL=C sed 's/"hidet_version":"1"/"hidet_version":"3"/' %S/Inputs/version1.hidet > later.hidet
// RUN: not hidet-run later.hidet 2>&1 | FileCheck %s --check-prefix=SAVED
// SAVED: later.hidet: unsupported format version 3; this release reads up to 2
