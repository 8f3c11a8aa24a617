# A compiler that extends an installed hidet-mlir:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.22)
project(demo LANGUAGES C CXX)

find_package(HidetMLIR 0.1 REQUIRED)

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${HidetMLIR_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

set(LLVM_TARGET_DEFINITIONS Demo.td)
mlir_tablegen(DemoDialect.h.inc -gen-dialect-decls -dialect=demo)
mlir_tablegen(DemoDialect.cpp.inc -gen-dialect-defs -dialect=demo)
mlir_tablegen(DemoOps.h.inc -gen-op-decls)
mlir_tablegen(DemoOps.cpp.inc -gen-op-defs)

add_executable(demo-run Demo.cpp Distance.cpp LowRank.cpp ${TABLEGEN_OUTPUT})
target_link_libraries(demo-run PRIVATE HidetMLIR::Tools)
