# Defines DvppEngine::plugin, which is libdvpp_plugin.so with dvpp_plugin.h.
include("${CMAKE_CURRENT_LIST_DIR}/DvppEngineTargets.cmake")
