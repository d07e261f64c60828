# The CMake package, for find_package(DvppEngine).
include(CMakePackageConfigHelpers)
set(package_directory lib/cmake/DvppEngine)
set_target_properties(dvpp_plugin PROPERTIES EXPORT_NAME plugin)
# The environment's linker searches for transitive dependencies only under its sysroot.
target_link_options(dvpp_plugin INTERFACE LINKER:-rpath-link,${abseil_directory})
install(TARGETS dvpp_plugin EXPORT DvppEngine DESTINATION lib INCLUDES DESTINATION include)
install(EXPORT DvppEngine NAMESPACE DvppEngine:: FILE DvppEngineTargets.cmake
  DESTINATION ${package_directory})
write_basic_package_version_file(DvppEngineConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/DvppEngineConfig.cmake ${PROJECT_BINARY_DIR}/DvppEngineConfigVersion.cmake
  DESTINATION ${package_directory})

# The Python package contains the plugin and the command, in the usual bin/ and lib/ layout.
if(DVPP_BUILD_PYTHON)
  add_dependencies(dvpp_python dvpp)
  file(CREATE_LINK ../../bin ${PROJECT_BINARY_DIR}/python/dvpp_engine/bin SYMBOLIC)
  install(TARGETS dvpp dvpp_plugin
    RUNTIME DESTINATION dvpp_engine/bin COMPONENT python EXCLUDE_FROM_ALL
    LIBRARY DESTINATION dvpp_engine/lib COMPONENT python EXCLUDE_FROM_ALL)
  # A wheel has its own C++ runtime, so it must share nothing with other nanobind modules.
  target_compile_definitions(_native PRIVATE NB_DOMAIN=dvpp_engine)
endif()
