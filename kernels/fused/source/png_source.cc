// Decodes the rows and columns of a PNG file that a pass reads.

#include <memory>

#include "kernels/codec/format.h"
#include "kernels/codec/png/row_decoder.h"
#include "kernels/fused/source/sources.h"

namespace dvpp::fused {
namespace {

class PngSource final : public RowSource {
 public:
  explicit PngSource(const RowSourceParams& params) : params_(params) {}

  void BeginImage(RowSourceContext& context) const override {
    const TensorView file =
        params_.operand(0).View(context.data[params_.desc.instruction->operands[0]]);
    context.state = std::make_shared<codec::PngRowDecoder>(
        AsBytes(file), codec::PngRowDecoder::Params{.header = *params_.step<Decode>().header,
                                                    .first_column = params_.first_column,
                                                    .width = params_.width,
                                                    .channel_count = params_.desc.channels});
  }
  void ReadRow(const RowSourceContext& context, int64_t y,
               const PixelRow& destination) const override {
    auto* row = reinterpret_cast<uint8_t*>(destination.planes[0]);
    codec::CallWithFormatContext(codec::kPng, [&] { GetDecoder(context).ReadRow(y, row); });
  }
  void EndImage(RowSourceContext& context) const override {
    codec::CallWithFormatContext(codec::kPng, [&] { GetDecoder(context).Finish(); });
  }

 private:
  static codec::PngRowDecoder& GetDecoder(const RowSourceContext& context) {
    return *static_cast<codec::PngRowDecoder*>(context.state.get());
  }

  RowSourceParams params_;
};

}  // namespace

RowSourcePtr MakePngSource(const RowSourceParams& params) {
  return std::make_unique<PngSource>(params);
}

}  // namespace dvpp::fused
