#pragma once

namespace dvpp {
namespace onnx {
class Model;
}  // namespace onnx

// Replaces each call of a model-local function with the function's nodes. Returns the maximum
// nesting depth of calls and subgraphs, or zero if the model has no functions.
int InlineFunctions(onnx::Model& model);

}  // namespace dvpp
