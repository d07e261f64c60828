#pragma once

// EPContext nodes, which represent fused groups in the model that ONNX Runtime writes when the
// session sets ep.context_enable. Each embeds a serialized Graph message, whatever
// ep.context_embed_mode says: the message is small and independent of the machine.

#include "engine/ort/api.h"
#include "engine/ort/claims.h"
#include "proto/dvpp.pb.h"

namespace dvpp::ort {

// Throws if ONNX Runtime cannot save `group` as an EPContext node. `message` is its translation.
void ValidateContextGroup(Ort::ConstGraph graph, const NodeGroup& group,
                          const proto::Graph& message);

Ort::Node CreateContextNode(Ort::ConstNode fused_node, const proto::Graph& graph);

// Returns whether CreateContextNode created `node`, and not another provider.
bool IsContextNode(Ort::ConstNode node);

proto::Graph ReadContextNode(Ort::ConstNode node);

}  // namespace dvpp::ort
