find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/dvpp_engine)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
enable_directory_unity_build(_native)
target_compile_options(nanobind-static-abi3 PRIVATE -Wno-shadow)
target_link_libraries(_native PRIVATE dvpp_client)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

# In the build tree the package consists of symbolic links, so editing it requires no rebuild.
file(GLOB modules CONFIGURE_DEPENDS dvpp_engine/*.py dvpp_engine/*.pyi dvpp_engine/py.typed)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../lib ${package}/lib SYMBOLIC)
foreach(module IN LISTS modules)
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
add_custom_target(dvpp_python ALL DEPENDS _native dvpp_plugin)

install(TARGETS _native DESTINATION dvpp_engine COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${modules} DESTINATION dvpp_engine COMPONENT python EXCLUDE_FROM_ALL)
