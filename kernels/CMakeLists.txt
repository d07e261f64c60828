add_directory_library(dvpp_base base ir)
enable_directory_unity_build(dvpp_base)
# fmt/format.h cannot be included after code that has used fmt/base.h.
set_source_files_properties(base/error.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(dvpp_base PUBLIC fmt::fmt Threads::Threads)

# Highway, with the SIMD targets that the kernels are compiled for.
add_library(dvpp_highway INTERFACE)
target_link_libraries(dvpp_highway INTERFACE hwy::hwy)
# This leaves SSE2, AVX2 and AVX3_DL (AVX-512 with VBMI) on x86, and NEON_WITHOUT_AES on Arm. The
# kernels need a compile-time vector length, which excludes SVE and RISC-V's vectors. Each other
# target would add most of a minute to the build for code that is close to that of an enabled one.
set(disabled_targets "HWY_ALL_SVE|HWY_RVV|HWY_NEON|HWY_NEON_BF16|HWY_AVX10_2|HWY_AVX3_SPR|HWY_AVX3_ZEN4|HWY_AVX3|HWY_SSE4|HWY_SSSE3")
if(DVPP_SANITIZE)
  # An instrumented target takes a minute to compile, so skip one that this CPU cannot run.
  file(STRINGS /proc/cpuinfo has_avx3_dl REGEX avx512_vbmi2)
  if(NOT has_avx3_dl)
    string(APPEND disabled_targets "|HWY_AVX3_DL")
  endif()
endif()
target_compile_definitions(dvpp_highway INTERFACE "HWY_DISABLED_TARGETS=(${disabled_targets})")

add_directory_library(dvpp_codec codec)
target_link_libraries(dvpp_codec
  PUBLIC dvpp_base
  PRIVATE dvpp_highway GIF::GIF JPEG::JPEG openjp2 PNG::PNG TIFF::TIFF zlib-ng::zlib avif
    ${JXL_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY} opencv_core opencv_imgproc opencv_imgcodecs)
# The JPEG sources without SIMD code share one translation unit.
file(GLOB scalar_jpeg_sources CONFIGURE_DEPENDS codec/jpeg/*.cc)
list(FILTER scalar_jpeg_sources EXCLUDE REGEX "_kernels[.]cc$")
set_source_files_properties(${scalar_jpeg_sources} PROPERTIES UNITY_GROUP jpeg)
set_target_properties(dvpp_codec PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

add_directory_library(dvpp_reference reference)
enable_directory_unity_build(dvpp_reference)
target_link_libraries(dvpp_reference PUBLIC dvpp_base PRIVATE dvpp_codec opencv_core opencv_imgproc)

add_directory_library(dvpp_opencv opencv)
enable_directory_unity_build(dvpp_opencv)
target_link_libraries(dvpp_opencv PUBLIC dvpp_base dvpp_reference PRIVATE opencv_core opencv_imgproc)

add_directory_library(dvpp_fused fused)
target_link_libraries(dvpp_fused PUBLIC dvpp_base dvpp_highway PRIVATE dvpp_codec)
# The sources without SIMD code share one translation unit, so the standard headers are parsed once.
file(GLOB scalar_sources CONFIGURE_DEPENDS
  fused/*.cc fused/compile/*.cc fused/pass/*.cc fused/pipeline/*.cc)
set_source_files_properties(${scalar_sources} PROPERTIES UNITY_GROUP fused)
set_target_properties(dvpp_fused PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
# These need -O3's loop unrolling and unswitching, but their inner loops are already vectorized.
set_source_files_properties(fused/stage/stages.cc fused/source/sources.cc
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-vectorize>)

# CANN is loaded at run time.
add_directory_library(dvpp_ascend ascend)
enable_directory_unity_build(dvpp_ascend)
lower_optimization_level(dvpp_ascend -O1)
target_link_libraries(dvpp_ascend PUBLIC dvpp_base PRIVATE dvpp_codec ${CMAKE_DL_LIBS})

if(DVPP_SANITIZE)
  # Forced inlining instruments every inlined copy, which takes four times as long to compile.
  foreach(library IN ITEMS dvpp_codec dvpp_fused)
    target_compile_definitions(${library} PRIVATE always_inline=)
  endforeach()
endif()
