set(DVPP_GE_TOOLKIT "" CACHE PATH "A CANN toolkit, to build the Graph Engine pass and op against")
set(DVPP_GE_PRIVATE_INCLUDES "" CACHE STRING
  "Directories with the private headers of that toolkit's GE, to build libdvpp_engine.so too")
if(NOT DVPP_GE_TOOLKIT)
  return()
endif()
if(NOT EXISTS ${DVPP_GE_TOOLKIT}/include/graph/custom_op.h)
  message(FATAL_ERROR "DVPP_GE_TOOLKIT is ${DVPP_GE_TOOLKIT}, which has no include/graph/custom_op.h; "
    "it needs the root directory of a toolkit with GE 9.2")
endif()

add_library(ge_public INTERFACE)
target_include_directories(ge_public SYSTEM INTERFACE ${DVPP_GE_TOOLKIT}/include)
target_compile_definitions(ge_public INTERFACE _GLIBCXX_USE_CXX11_ABI=0)
target_link_directories(ge_public INTERFACE ${DVPP_GE_TOOLKIT}/lib64)
target_link_libraries(ge_public INTERFACE
  -lgraph -lgraph_base -llowering -lmetadef -lregister nlohmann_json::nlohmann_json dvpp_client)

add_library(dvpp_ge STATIC subgraph.cc nodes.cc plugin.cc)
target_link_libraries(dvpp_ge PUBLIC ge_public)

# GE searches `directory`, which is under lib/dvpp in the build tree as in an installation.
function(add_ge_library name directory source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE dvpp_ge)
  add_dependencies(${name} dvpp_plugin)
  # The libraries are never unloaded, because GE keeps pointers to what they register.
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports},--undefined-version,-z,defs,-z,nodelete)
  file(RELATIVE_PATH plugin_relative_path /lib/dvpp/${directory} /lib)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/dvpp/${directory}
    BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
    INSTALL_RPATH $ORIGIN/${plugin_relative_path}
    LINK_DEPENDS ${exports})
  install(TARGETS ${name} DESTINATION lib/dvpp/${directory})
endfunction()

add_ge_library(dvpp_ge_pass custom_fusion_passes custom_pass.cc)
add_ge_library(dvpp_ge_op op_graph/lib/linux/${CMAKE_SYSTEM_PROCESSOR} custom_op.cc)
if(NOT DVPP_GE_PRIVATE_INCLUDES)
  return()
endif()

add_library(ge_private INTERFACE)
target_include_directories(ge_private SYSTEM INTERFACE ${DVPP_GE_PRIVATE_INCLUDES})
target_compile_definitions(ge_private INTERFACE google=ascend_private)
target_link_libraries(ge_private INTERFACE ge_public -lascend_protobuf)

add_ge_library(dvpp_ge_engine opskernel engine.cc)
target_link_libraries(dvpp_ge_engine PRIVATE ge_private)
set_target_properties(dvpp_ge_engine PROPERTIES OUTPUT_NAME dvpp_engine)

if(DVPP_BUILD_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/ge tests)
endif()
