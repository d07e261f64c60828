# AddressSanitizer and UBSan on every source, with libFuzzer's coverage counters. It needs Clang.

# As a shared library, the runtime can be preloaded into an uninstrumented host program.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET runtime PARENT_PATH runtime_directory)
list(APPEND CMAKE_BUILD_RPATH ${runtime_directory})
file(CREATE_LINK ${runtime} ${PROJECT_BINARY_DIR}/libclang_rt.asan.so SYMBOLIC)

add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined -shared-libasan)
# Protobuf, Abseil and GoogleTest are not instrumented, so their headers must not enable annotations.
add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG_SANITIZER)
