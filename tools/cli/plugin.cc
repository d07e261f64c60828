#include "tools/cli/plugin.h"

#include <filesystem>

namespace dvpp::cli {
namespace {

void* AllocateOutput(void* context, size_t index, const DvppTensor* output,
                     size_t /*byte_size*/) noexcept {
  try {
    std::vector<Tensor>& outputs = *static_cast<std::vector<Tensor>*>(context);
    outputs.resize(std::max(outputs.size(), index + 1));
    const DType dtype = DTypeFromNumber(output->dtype);
    const Shape shape(output->shape, output->shape + output->rank);
    const TensorView& existing_output = outputs[index].view();
    if (existing_output.dtype != dtype || existing_output.shape != shape)
      outputs[index] = Tensor(dtype, shape);
    return outputs[index].view().data;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

const client::Plugin& GetPlugin() {
  // bin/ and lib/ are siblings, both in the build tree and in an installation.
  static const client::Plugin plugin(
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() /
      "lib/libdvpp_plugin.so");
  return plugin;
}

client::Engine CreateEngine(const Options& options) {
  return {GetPlugin(), client::Options(options.begin(), options.end())};
}

std::vector<DvppTensor> ToApiTensors(std::span<const Input> inputs) {
  std::vector<DvppTensor> tensors;
  for (const Input& input : inputs) {
    const TensorView& view = input.tensor.view();
    tensors.push_back(
        {.dtype = input.is_image_file ? DVPP_IMAGE_FILE : static_cast<int32_t>(view.dtype),
         .rank = static_cast<int32_t>(view.rank()),
         .shape = view.shape.begin(),
         .data = view.data});
  }
  return tensors;
}

client::OutputAllocator MakeAllocator(std::vector<Tensor>& outputs) {
  return {.allocate = AllocateOutput, .context = &outputs};
}

}  // namespace dvpp::cli
