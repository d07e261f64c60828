#pragma once

// The plugin's client, adapted to the command's options and tensors.

#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/client/client.h"
#include "kernels/base/tensor.h"

namespace dvpp::cli {

using Options = std::map<std::string, std::string>;

// A tensor, or the bytes of an image file as a uint8 tensor of rank 1.
struct Input {
  Tensor tensor;
  bool is_image_file = false;
};

// Loads the plugin on first use.
const client::Plugin& GetPlugin();
client::Engine CreateEngine(const Options& options);

// The results point into `inputs`.
std::vector<DvppTensor> ToApiTensors(std::span<const Input> inputs);
// Reuses each element of `outputs` that already has the required type and shape.
client::OutputAllocator MakeAllocator(std::vector<Tensor>& outputs);

// Runs `body`, and prefixes `subject` to the message of an error of the plugin or the command.
template <typename Body>
decltype(auto) WithErrorSubject(const std::string& subject, const Body& body) {
  try {
    return body();
  } catch (const std::runtime_error& error) {
    ThrowError("{}: {}", subject, error.what());
  }
}

}  // namespace dvpp::cli
