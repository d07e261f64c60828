// Applies a per-channel scale and bias, and preserves the layout.

#include <memory>

#include "kernels/fused/simd/affine-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

template <typename Src, typename Dst>
class AffineStage final : public RowStage {
 public:
  AffineStage(const RowFormat& input, const RowFormat& output, const Epilogue& epilogue)
      : RowStage("affine"),
        input_format_(input),
        output_format_(output),
        affine_map_(epilogue, output.channels, !output.is_planar(), /*clamps_result=*/false) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    for (int run = 0; run < output_format_.run_count(); ++run)
      affine_map_.ApplyToRun(run, input.At<Src>(rows.begin) + input_format_.run_start(run),
                             output.At<Dst>(rows.begin) + output_format_.run_start(run),
                             output_format_.run_length());
  }

 private:
  RowFormat input_format_;
  RowFormat output_format_;
  AffineMap affine_map_;
};

inline StagePtr CreateAffineStage(const RowFormat& input, const RowFormat& output,
                                  const Epilogue& epilogue) {
  const auto create_stage = [&]<typename Src>(Src) -> StagePtr {
    if (output.dtype == DType::kUint8)
      return std::make_unique<AffineStage<Src, uint8_t>>(input, output, epilogue);
    return std::make_unique<AffineStage<Src, float>>(input, output, epilogue);
  };
  return input.dtype == DType::kUint8 ? create_stage(uint8_t{}) : create_stage(float{});
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
