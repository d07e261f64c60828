#include "engine/ge/plugin.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace dvpp::adapter {

const client::Plugin& GetPlugin() {
  static const client::Plugin plugin("libdvpp_plugin.so");
  return plugin;
}

client::Engine CreateCheckingEngine(const std::string& soc, const std::string& op_info) {
  return {GetPlugin(),
          {{"soc", soc}, {"op_info", op_info}, {"backends", "fused,opencv"}, {"threads", "1"}}};
}

CheckResult CheckNode(const client::Engine& engine, std::string_view graph) {
  const nlohmann::json report = nlohmann::json::parse(engine.CheckGraph(graph, DVPP_FORMAT_JSON));
  // For a single node, a note means that its output shape differs from the one that GE inferred.
  if (!report.at("notes").empty()) return {.reason = report.at("notes").at(0)};
  const nlohmann::json& node = report.at("nodes").at(0);
  return {.is_runnable = node.at("backend") != "none",
          .is_supported_by_chip = node.at("verdict") != "unsupported",
          .reason = node.at("reason")};
}

void LogError(std::string_view context, const std::exception& error) {
  std::cerr << "dvpp: " + std::string(context) + ": " + error.what() + "\n";
}

}  // namespace dvpp::adapter
