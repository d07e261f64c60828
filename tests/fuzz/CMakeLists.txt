# The target exists in every build, so that the linter knows how to compile it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(fuzz EXCLUDE_FROM_ALL ${sources} ../asan_options.cc
  ../kernels/jpeg/libjpeg_oracle.cc ../kernels/jpeg/region_check.cc)
target_link_libraries(fuzz PRIVATE dvpp_core JPEG::JPEG nlohmann_json::nlohmann_json ZLIB::ZLIB)
# With a shared sanitizer runtime, libFuzzer would link the C++ library ahead of it.
target_link_options(fuzz PRIVATE -fsanitize=fuzzer -static-libsan)

if(DVPP_SANITIZE)
  # Coverage counters in the inner loops would slow the search more than they guide it.
  foreach(target IN ITEMS dvpp_fused acl_dvpp_op unit_tests)
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
endif()
