#pragma once

// The adapter's use of the plugin. The adapter is built with GE's std::string ABI and GE's
// protobuf, so the header-only client is the only C++ code that it shares with the rest of the
// project.

#include <exception>
#include <string>
#include <string_view>

#include "engine/client/client.h"

namespace dvpp::adapter {

// Loads the plugin on first use. It is not linked, because GE opens the adapter with RTLD_GLOBAL,
// which would let the plugin's OpenCV and libjpeg interpose on the host program's.
const client::Plugin& GetPlugin();

// Creates an engine that opens no device. An empty `op_info` selects the built-in table.
client::Engine CreateCheckingEngine(const std::string& soc, const std::string& op_info = "");

struct CheckResult {
  bool is_runnable = false;           // At least one backend can run the node.
  bool is_supported_by_chip = false;  // The chip supports the node for at least some inputs.
  std::string reason;                 // The reason that the node does not run on DVPP.
};

// `graph` has exactly one node.
CheckResult CheckNode(const client::Engine& engine, std::string_view graph);

// Writes to standard error, because GE's interfaces return a status without a message.
void LogError(std::string_view context, const std::exception& error);

}  // namespace dvpp::adapter
