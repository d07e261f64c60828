# Adds a static library of all the sources in the given directories and their subdirectories.
function(add_directory_library target)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} STATIC ${sources})
endfunction()

# Compiles each directory of a target as one translation unit. Most of a source's compile time goes
# to the headers of the standard library, protobuf and JSON, which are then parsed once.
function(enable_directory_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# Compiles all the sources of a target as one translation unit.
function(enable_target_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Replaces a release build's -O3 with `level`, for code that has no per-pixel loops. Other
# optimization flags, such as the sanitizer build's, are left as they are.
function(lower_optimization_level target level)
  if(CMAKE_CXX_FLAGS_RELEASE MATCHES -O3)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  endif()
endfunction()

# For code that handles protobuf messages or JSON, and so spends its compile time on their headers.
# It shares dvpp_proto's precompiled header, which requires the same code generation flags.
function(use_message_headers target)
  lower_optimization_level(${target} -O1)
  if(DVPP_PRECOMPILE_HEADERS)
    target_compile_options(${target} PRIVATE -fPIC)  # An executable would get -fPIE.
    target_precompile_headers(${target} REUSE_FROM dvpp_proto)
  endif()
endfunction()
