// Decodes the rows and the columns of a JPEG file that a pass reads.

#include <memory>

#include "kernels/codec/jpeg/jpeg.h"
#include "kernels/fused/source/sources.h"

namespace dvpp::fused {
namespace {

class JpegSource final : public RowSource {
 public:
  explicit JpegSource(const RowSourceParams& params) : params_(params) {}

  void BeginImage(RowSourceContext& context) const override {
    const Instruction& instruction = *params_.desc.instruction;
    const TensorView file = params_.operand(0).View(context.data[instruction.operands[0]]);
    const codec::jpeg::PixelRegion region{
        .rows = {params_.first_row, params_.end_row},
        .columns = {params_.first_column, params_.first_column + params_.width}};
    context.state = codec::MakeJpegDecoder(params_.step<Decode>(), AsBytes(file),
                                           params_.program.limits, region, context.worker);
  }

  void ReadRow(const RowSourceContext& context, int64_t y,
               const PixelRow& destination) const override {
    codec::jpeg::OutputRow output{.is_interleaved = destination.run_count() == 1};
    for (int i = 0; i < destination.run_count(); ++i)
      output.planes[i] = reinterpret_cast<uint8_t*>(destination.planes[i]);
    GetDecoder(context).ReadRow(y, output);
  }

  void EndImage(RowSourceContext& context) const override { GetDecoder(context).Finish(); }

 private:
  static codec::jpeg::RowDecoder& GetDecoder(const RowSourceContext& context) {
    return *static_cast<codec::jpeg::RowDecoder*>(context.state.get());
  }

  RowSourceParams params_;
};

}  // namespace

RowSourcePtr MakeJpegSource(const RowSourceParams& params) {
  return std::make_unique<JpegSource>(params);
}

}  // namespace dvpp::fused
