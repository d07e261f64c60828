#include "kernels/fused/pass_kernel.h"

#include <algorithm>
#include <vector>

#include "kernels/base/executor.h"
#include "kernels/fused/compile/pipeline_builder.h"
#include "kernels/fused/pipeline/padding_writer.h"

namespace dvpp::fused {
namespace {

// The images of all passes of a kernel are numbered consecutively.
class PreparedPass {
 public:
  PreparedPass(const Program& program, const PassBuilder& builder, int64_t first_image)
      : pass_(builder.Build()),
        source_id_(builder.source()),
        first_image_(first_image),
        pipeline_(DescribePipeline(program, pass_)),
        padding_writer_(pass_) {
    for (const BatchAxis& axis : pass_.batch) image_count_ *= axis.count;
    if (!pass_.row_source) return;
    const Dims& dims = program[pass_.row_source->instruction->result].desc.dims;
    const size_t height_axis = pass_.row_source->height_axis;
    source_pixel_count_ = dims[height_axis].min * dims[height_axis + 1].min;
  }

  int64_t end_image() const { return first_image_ + image_count_; }
  int64_t scratch_bytes() const { return pipeline_.scratch_bytes(); }

  // A decoder cannot be split into bands, but a read-ahead thread speeds up a large image.
  bool CanUseBackgroundWorker() const {
    constexpr int64_t kMinPixelCount = 250'000;
    return pass_.row_source && pass_.row_source->requires_whole_image &&
           pass_.row_source->is_sequential && source_pixel_count_ >= kMinPixelCount;
  }

  // Returns the cost in multiples of the time to write one element.
  int64_t EstimateCost() const {
    const auto get_input_length = [](const SpatialAxis& axis) {
      return axis.resampled_axis != nullptr ? axis.source_length : axis.output_range.count;
    };
    const int64_t input_pixels = get_input_length(pass_.y) * get_input_length(pass_.x);
    const int64_t output_pixels = pass_.y.output_range.count * pass_.x.output_range.count;
    return image_count_ * pass_.channels *
           ((pass_.row_source ? 2 * input_pixels : input_pixels / 4) + output_pixels);
  }

  void RunBand(const KernelContext& context, std::byte* target, int64_t image, int64_t band,
               int64_t band_count, std::byte* scratch, BackgroundWorker* worker) const {
    if (pass_.row_source && pass_.row_source->requires_whole_image) band_count = 1;
    const int64_t row_count = pass_.row_axis().output_range.count;
    const RowRange rows{.begin = row_count * band / band_count,
                        .end = row_count * (band + 1) / band_count};
    if (band >= band_count || rows.begin == rows.end) return;
    const int64_t source_offset =
        pass_.source_offset + GetBatchOffset(image - first_image_, &BatchAxis::source_stride);
    RowSourceContext source_context{.data = context.data, .scratch = scratch, .worker = worker};
    std::byte* source = nullptr;
    if (pass_.row_source) {
      source_context.image_index = source_offset / source_pixel_count_;
    } else {
      source = context.data[source_id_] + source_offset * GetElementSize(pass_.source_type);
    }
    target = GetTargetImage(target, image - first_image_);
    pipeline_.Run(rows, source, target, std::move(source_context));
    padding_writer_.WriteBand(rows, target);
  }

  // Writes the remaining padding. RunBand must have returned for all bands.
  void FinishImages(std::byte* target) const {
    for (int64_t image = 0; pass_.pad_mode != PadMode::kConstant && image < image_count_; ++image)
      padding_writer_.FinishImage(GetTargetImage(target, image));
  }

 private:
  int64_t GetBatchOffset(int64_t image, int64_t BatchAxis::* stride) const {
    int64_t offset = 0;
    for (const BatchAxis& axis : pass_.batch) {
      offset += image % axis.count * axis.*stride;
      image /= axis.count;
    }
    return offset;
  }
  std::byte* GetTargetImage(std::byte* target, int64_t image) const {
    return target + (pass_.target_offset + GetBatchOffset(image, &BatchAxis::target_stride)) *
                        GetElementSize(pass_.target_type);
  }

  FusedPass pass_;
  ValueId source_id_;
  int64_t first_image_;
  int64_t image_count_ = 1;
  int64_t source_pixel_count_ = 0;  // The pixel count of one RowSource image.
  Pipeline pipeline_;
  PaddingWriter padding_writer_;
};

// Splits the images into bands of rows, and distributes those over the threads.
class PassKernel final : public Kernel {
 public:
  PassKernel(const Program& program, std::span<const PassBuilder> passes, ValueId target)
      : target_id_(target) {
    // A task with a lower cost finishes before another thread has started.
    constexpr int64_t kMinCostPerThread = 150'000;
    int64_t cost = 0;
    passes_.reserve(passes.size());
    for (const PassBuilder& builder : passes) {
      const PreparedPass& pass = passes_.emplace_back(program, builder, image_count_);
      image_count_ = pass.end_image();
      cost += pass.EstimateCost();
      scratch_bytes_ = std::max(scratch_bytes_, pass.scratch_bytes());
    }
    max_thread_count_ = std::max<int64_t>(cost / kMinCostPerThread, 1);
  }

  int64_t GetScratchSize(int thread_count) const override {
    return LimitThreadCount(thread_count) * scratch_bytes_;
  }

  void Run(const KernelContext& context) const override {
    const int thread_count = LimitThreadCount(context.executor->thread_count());
    // Adjacent bands both compute their shared intermediate rows, so the band count is minimized.
    const int64_t band_count = image_count_ >= 4 * int64_t{thread_count} ? 1 : thread_count;
    std::byte* target = context.data[target_id_];
    const auto run_task = [&](int64_t task, int thread_index) {
      const int64_t image = task / band_count;
      const auto pass = std::ranges::upper_bound(passes_, image, {}, &PreparedPass::end_image);
      pass->RunBand(context, target, image, task % band_count, band_count,
                    context.scratch + thread_index * scratch_bytes_, nullptr);
    };
    if (thread_count > 1 && image_count_ == 1 && passes_.front().CanUseBackgroundWorker()) {
      BackgroundWorker::Run(*context.executor, [&](BackgroundWorker& worker) {
        passes_.front().RunBand(context, target, 0, 0, 1, context.scratch, &worker);
      });
    } else {
      ParallelFor(*context.executor, image_count_ * band_count, run_task, thread_count);
    }
    for (const PreparedPass& pass : passes_) pass.FinishImages(target);
  }

 private:
  int LimitThreadCount(int thread_count) const {
    return static_cast<int>(std::min<int64_t>(thread_count, max_thread_count_));
  }

  std::vector<PreparedPass> passes_;
  ValueId target_id_;
  int64_t image_count_ = 0;
  int64_t scratch_bytes_ = 0;  // The scratch size of one thread.
  int64_t max_thread_count_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(const Program& program, std::span<const PassBuilder> passes,
                                   ValueId target) {
  return std::make_unique<PassKernel>(program, passes, target);
}

}  // namespace dvpp::fused
