hidet_add_unittest(SupportTests
  ExprTest.cpp
  ParallelTest.cpp
  LINK HidetSupport)
