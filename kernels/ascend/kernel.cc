#include "kernels/ascend/kernel.h"

#include "kernels/base/strided.h"
#include "kernels/codec/jpeg/jpeg.h"

namespace dvpp::ascend {
namespace {

Shape GetImageShape(const ImageDesc& image) {
  if (image.layout == Layout::kNhwc)
    return {1, image.height.min, image.width.min, image.channels.min};
  if (image.layout == Layout::kNchw)
    return {1, image.channels.min, image.height.min, image.width.min};
  return {image.width.min};
}

aclTensor* CreateImageTensor(RunContext& run, const ImageDesc& image, std::byte* address) {
  int format = acl::kACL_FORMAT_ND;
  if (image.layout == Layout::kNhwc) format = acl::kACL_FORMAT_NHWC;
  if (image.layout == Layout::kNchw) format = acl::kACL_FORMAT_NCHW;
  return run.CreateTensor(image.dtype, GetImageShape(image), format, address);
}

// acldvppEncodeJpeg reports the file's length as the new shape of its output.
void DownloadFile(RunContext& run, const aclTensor* file, const std::byte* address,
                  const TensorView& result) {
  run.Synchronize();
  int64_t* dims = nullptr;
  uint64_t rank = 0;
  run.api().CheckStatus("aclGetViewShape", run.api().aclGetViewShape(file, &dims, &rank));
  const std::unique_ptr<int64_t[]> dims_owner(dims);
  SetEncodedLength(result, dims[0]);
  run.Download(address, result.Slice(0, 0, dims[0]));
}

bool IsInUnitRange(const TensorView& floats) {
  bool is_in_range = true;
  for (StridedIterator iterator({&floats}); !iterator.done(); iterator.Advance()) {
    const float* values = floats.as<float>() + iterator.offsets()[0];
    for (int64_t i = 0, stride = iterator.run_strides()[0]; i < iterator.run_length(); ++i)
      is_in_range &= values[i * stride] >= 0 && values[i * stride] <= 1;
  }
  return is_in_range;
}

class DvppKernel final : public Kernel {
 public:
  DvppKernel(const Program& program, Chain segment, std::vector<Call> calls)
      : program_(program),
        source_id_(segment.front()->operands.front()),
        result_id_(segment.back()->result),
        is_decoder_(std::holds_alternative<Decode>(segment.front()->step)),
        calls_(std::move(calls)) {}

  int64_t GetScratchSize(int /*thread_count*/) const override { return 0; }

  void Run(const KernelContext& context) const override {
    auto& run = static_cast<RunContext&>(*context.device_run);
    const TensorView source = program_[source_id_].View(context.data[source_id_]);
    const TensorView result = program_[result_id_].View(context.data[result_id_]);
    // The device decoder ignores corrupt data, so the host validates the file.
    if (is_decoder_) codec::ValidateJpeg(AsBytes(source), program_.limits);
    CheckValueRanges(run, source);
    std::byte* const source_address = run.EnsureOnDevice(source_id_, source);
    if (calls_.empty())
      return run.MarkDeviceResident(result_id_, source_address);  // The segment only reshapes.

    const bool is_encoder = !IsImageLayout(calls_.back().output.layout);
    std::byte* const result_address = is_encoder ? nullptr : run.Allocate(result);
    // Each intermediate result has a one-image buffer. The stream's order makes their reuse safe.
    std::vector<std::byte*> intermediates;
    for (const Call& call : std::span(calls_).first(calls_.size() - (is_encoder ? 0 : 1))) {
      intermediates.push_back(
          run.AllocateBytes(ComputeByteSize(call.output.dtype, GetImageShape(call.output))));
    }
    const BatchLayout source_batch(source);
    const BatchLayout result_batch(result);
    aclTensor* output_tensor = nullptr;
    for (int64_t image_index = 0; image_index < source_batch.image_count; ++image_index) {
      std::byte* input = source_address + image_index * source_batch.pitch;
      for (size_t i = 0; i < calls_.size(); ++i) {
        std::byte* output = i < intermediates.size()
                                ? intermediates[i]
                                : result_address + image_index * result_batch.pitch;
        output_tensor = CreateImageTensor(run, calls_[i].output, output);
        calls_[i].enqueue(run, CreateImageTensor(run, calls_[i].input, input), output_tensor);
        input = output;
      }
    }
    if (is_encoder) return DownloadFile(run, output_tensor, intermediates.back(), result);
    run.MarkDeviceResident(result_id_, result_address);
  }

 private:
  // Reads the source on the host only if a color call depends on its range.
  void CheckValueRanges(RunContext& run, const TensorView& source) const {
    ValueRange range = ValueRange::kAsInput;
    for (const Call& call : calls_) {
      if (call.requires_unit_range && range == ValueRange::kAsInput) {
        run.EnsureOnHost(source_id_, source);
        range = IsInUnitRange(source) ? ValueRange::kUnit : ValueRange::kUnbounded;
      }
      if (call.requires_unit_range && range == ValueRange::kUnbounded) {
        throw UnsupportedCallError(
            "acldvpp's color calls require floats from 0 to 1, and the input may exceed that "
            "range");
      }
      if (call.output_range != ValueRange::kAsInput) range = call.output_range;
    }
  }

  const Program& program_;
  ValueId source_id_;
  ValueId result_id_;
  bool is_decoder_;
  std::vector<Call> calls_;
};

}  // namespace

std::unique_ptr<Kernel> CreateKernel(const Program& program, Chain segment,
                                     std::vector<Call> calls) {
  return std::make_unique<DvppKernel>(program, segment, std::move(calls));
}

}  // namespace dvpp::ascend
