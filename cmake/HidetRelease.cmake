# The release archive: the tools, and all that tests and measures them on a GPU.

# Linked statically where the archives exist, so that the tools need only libc.
find_library(HIDET_STATIC_ZLIB libz.a)
find_library(HIDET_STATIC_ZSTD libzstd.a)
if(HIDET_STATIC_ZLIB AND HIDET_STATIC_ZSTD)
  set(HIDET_ZLIB ${HIDET_STATIC_ZLIB})
  get_target_property(dependencies LLVMSupport INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM dependencies REPLACE "^ZLIB::ZLIB$" ${HIDET_STATIC_ZLIB})
  list(TRANSFORM dependencies REPLACE "^zstd::.*" ${HIDET_STATIC_ZSTD})
  set_target_properties(LLVMSupport PROPERTIES
                        INTERFACE_LINK_LIBRARIES "${dependencies}")
endif()

# The layout is that of the repository, so the same commands work in both.
install(FILES CHANGELOG.md LICENSE README.md DESTINATION .
        COMPONENT Release EXCLUDE_FROM_ALL)
install(DIRECTORY bench docs examples DESTINATION .
        COMPONENT Release EXCLUDE_FROM_ALL
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY test/numeric test/onnx test/random DESTINATION test
        COMPONENT Release EXCLUDE_FROM_ALL
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR TXZ)
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Release Runtime Tools)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
set(CPACK_PACKAGE_FILE_NAME
    ${PROJECT_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
include(CPack)
