hidet_add_library(HidetSupport
  Architecture.cpp
  Cancellation.cpp
  DiskCache.cpp
  Expr.cpp
  ExprPrinter.cpp
  FileUses.cpp
  Fork.cpp
  Indexing.cpp
  Options.cpp
  Parallel.cpp
  WriteFile.cpp
  LINK LLVMSupport)

hidet_add_library(HidetExprSyntax USES_MLIR
  ExprSyntax.cpp
  LINK HidetSupport MLIRIR)
