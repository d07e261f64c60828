# Computes the expected results for `run` on the build machine.
file(GLOB chain_sources CONFIGURE_DEPENDS ../kernels/random_*.cc)
add_executable(write_expected EXCLUDE_FROM_ALL write_expected.cc ${chain_sources}
  ../kernels/jpeg/libjpeg_oracle.cc)
target_link_libraries(write_expected PRIVATE dvpp_opencv JPEG::JPEG)

# `run` compiles this for Arm. This target only provides a compile command for clang-tidy.
add_library(neon_test OBJECT EXCLUDE_FROM_ALL neon_png.cc neon_test.cc)
target_link_libraries(neon_test PRIVATE dvpp_fused)
