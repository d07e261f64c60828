#pragma once

// GE's public graph API, wrapped to throw instead of returning a status.

#include <graph/graph.h>

#include <string>
#include <string_view>
#include <vector>

namespace dvpp::adapter {

void CheckStatus(ge::graphStatus status, std::string_view action);

std::string GetNodeName(const ge::GNode& node);
std::string GetNodeType(const ge::GNode& node);
bool IsConstant(const ge::GNode& node);

// One end of an edge.
struct Port {
  ge::GNode node;
  int32_t index = 0;
};

struct Input {
  int32_t index = 0;
  ge::TensorDesc desc;    // The descriptor that the consumer declares.
  ge::GNodePtr producer;  // The producing node, or null if the input is unconnected.
  int32_t producer_output_index = 0;
};

// Skips omitted optional inputs.
std::vector<Input> GetInputs(const ge::GNode& node);
std::vector<ge::TensorDesc> GetOutputDescs(const ge::GNode& node);

// Registers the dynamic ports x and y on `op`, and adds it. Omitted inputs stay unconnected.
ge::GNode AddNode(ge::Graph& graph, ge::Operator op, const std::vector<Input>& inputs,
                  const std::vector<ge::TensorDesc>& outputs);
void AddDataEdge(ge::Graph& graph, Port from, Port to);

}  // namespace dvpp::adapter
