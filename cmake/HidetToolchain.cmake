# Finds MLIR 22 and makes its imported targets fit for a static link.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "hidet-mlir needs MLIR 22, but ${MLIR_DIR} holds "
                      "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR to another one.")
endif()
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
set(HIDET_ZLIB ZLIB::ZLIB)

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# Distributions make each archive depend on the shared LLVM and MLIR, and on
# libraries that nothing here uses. A release must run without any of them.
get_directory_property(imported_targets IMPORTED_TARGETS)
foreach(target IN LISTS imported_targets)
  get_target_property(dependencies ${target} INTERFACE_LINK_LIBRARIES)
  if(dependencies)
    list(TRANSFORM dependencies REPLACE "^LLVM$" LLVMSupport)
    list(FILTER dependencies EXCLUDE REGEX
         "^MLIR$|LINK_ONLY:(LLVM|MLIR)>|[zZ]3|LibXml2|LibEdit|Polly")
    set_target_properties(${target} PROPERTIES
                          INTERFACE_LINK_LIBRARIES "${dependencies}")
  endif()
endforeach()
