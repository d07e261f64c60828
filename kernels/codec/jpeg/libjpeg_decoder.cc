#include "kernels/codec/jpeg/libjpeg_decoder.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

#include "kernels/codec/jpeg/markers.h"

// libjpeg's headers need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace dvpp::codec::jpeg {
namespace {

// Owns a libjpeg decompressor, and converts its error handling, a longjmp, to an Error.
class Decompressor {
 public:
  Decompressor(std::string_view file, const Limits& limits, Integrity integrity)
      : file_(file), limits_(limits), integrity_(integrity) {
    decompress_info_.err = jpeg_std_error(&error_manager_);
    decompress_info_.client_data = this;
    error_manager_.error_exit = AbortDecoding;
    error_manager_.emit_message = HandleMessage;
    progress_manager_.progress_monitor = HandleProgress;
    CallLibjpeg([&] { jpeg_create_decompress(&decompress_info_); });
    decompress_info_.progress = &progress_manager_;
  }
  ~Decompressor() { jpeg_destroy_decompress(&decompress_info_); }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  jpeg_decompress_struct* ReadHeader() {
    CallLibjpeg([&] {
      jpeg_mem_src(&decompress_info_, reinterpret_cast<const unsigned char*>(file_.data()),
                   file_.size());
      jpeg_read_header(&decompress_info_, TRUE);
    });
    return &decompress_info_;
  }

  // `body` must hold no object with a destructor, since an error jumps out of it.
  template <typename Body>
  void CallLibjpeg(const Body& body) {
    if (setjmp(jump_buffer_) == 0) return body();  // NOLINT(modernize-avoid-setjmp-longjmp)
    CheckScanCount(decompress_info_.input_scan_number, limits_);
    std::array<char, JMSG_LENGTH_MAX> message{};
    error_manager_.format_message(reinterpret_cast<j_common_ptr>(&decompress_info_),
                                  message.data());
    ThrowDecodeError("{}", message.data());
  }

 private:
  static Decompressor& GetOwner(j_common_ptr info) {
    return *static_cast<Decompressor*>(info->client_data);
  }

  [[noreturn]] static void AbortDecoding(j_common_ptr info) {
    std::longjmp(GetOwner(info).jump_buffer_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  // For missing or corrupt data, libjpeg only warns and substitutes pixels.
  static void HandleMessage(j_common_ptr info, int trace_level) {
    if (trace_level < 0 && !GetOwner(info).IsWarningIgnorable()) AbortDecoding(info);
  }

  static void HandleProgress(j_common_ptr info) {
    const Decompressor& owner = GetOwner(info);
    if (owner.decompress_info_.input_scan_number > owner.limits_.max_jpeg_scans)
      AbortDecoding(info);
  }

  bool IsWarningIgnorable() const {
    const int code = error_manager_.msg_code;
    if (code != JWRN_EXTRANEOUS_DATA)
      return code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (integrity_ == Integrity::kValidated || decompress_info_.input_scan_number == 0) return true;
    // The source points to the marker that follows the skipped bytes.
    const size_t end = file_.size() - decompress_info_.src->bytes_in_buffer;
    const size_t count = std::min<size_t>(error_manager_.msg_parm.i[0], end);
    return IsPadding(file_.substr(end - count, count));
  }

  std::string_view file_;
  Limits limits_;
  Integrity integrity_;
  jpeg_decompress_struct decompress_info_{};
  jpeg_error_mgr error_manager_{};
  jpeg_progress_mgr progress_manager_{};
  std::jmp_buf jump_buffer_{};
};

// Converts `row` in place to RGB or gray. CMYK files use Adobe's inverted encoding, in which 255 is
// 0%.
void ConvertCmykRow(uint8_t* row, int64_t width, int64_t channel_count) {
  uint8_t* output = row;
  for (int64_t x = 0; x < width; ++x) {
    const uint8_t* cmyk = row + 4 * x;
    const int key_sample = cmyk[3];
    double gray_value = 0.5;
    for (int c = 0; c < 3; ++c) {
      const int value = (cmyk[c] * key_sample + 127) / 255;
      gray_value += kGrayWeights[c] * value;
      if (channel_count == 3) *output++ = static_cast<uint8_t>(value);
    }
    if (channel_count == 1) *output++ = static_cast<uint8_t>(gray_value);
  }
}

class LibjpegDecoder final : public RowDecoder {
 public:
  LibjpegDecoder(const Decode& step, std::string_view file, const Limits& limits,
                 const IndexRange& columns, Integrity integrity)
      : decompressor_(file, limits, integrity),
        decompress_info_(decompressor_.ReadHeader()),
        width_(columns.size()),
        channel_count_(step.channels.max),
        integrity_(integrity),
        min_decoded_fraction_(step.min_decoded_fraction.value_or(1)) {
    decompress_info_->scale_num = 1;
    decompress_info_->scale_denom = step.reduction;
    decompress_info_->do_fancy_upsampling = step.fancy_upsampling ? TRUE : FALSE;
    decompress_info_->dct_method = step.fast_dct ? JDCT_IFAST : JDCT_ISLOW;
    // libjpeg cannot scale or crop a lossless file, skip its rows or convert its color space.
    const bool is_lossless = MarkerParser(file).frame().is_lossless;
    if (is_lossless && step.reduction != 1)
      ThrowError("ratio is {}, expected 1 for a lossless JPEG", step.reduction);
    if (!is_cmyk() && (!is_lossless || decompress_info_->num_components > 1))
      decompress_info_->out_color_space = channel_count_ == 3 ? JCS_RGB : JCS_GRAYSCALE;

    JDIMENSION first_decoded_column = 0;
    CallLibjpegWithRecovery([&] {
      jpeg_start_decompress(decompress_info_);
      if (!is_lossless) first_decoded_column = CropColumns(columns);
    });
    // libjpeg-turbo uses non-temporal stores if the row's address is a multiple of 16.
    row_buffer_.resize(
        size_t{decompress_info_->output_width} * decompress_info_->output_components + 1);
    decoded_row_ = row_buffer_.data() + 1;
    pixels_ =
        decoded_row_ + (columns.begin - first_decoded_column) * decompress_info_->output_components;
  }

  void ReadRow(int64_t y, const OutputRow& output) override {
    DecodeRowsUpTo(y);
    // Only a lossless gray file is decoded to fewer channels than requested.
    const int64_t pixel_stride =
        std::min<int64_t>(decompress_info_->output_components, channel_count_);
    if (output.is_interleaved && pixel_stride == channel_count_) {
      std::copy_n(pixels_, width_ * channel_count_, output.planes[0]);
      return;
    }
    const int64_t output_stride = output.is_interleaved ? channel_count_ : 1;
    for (int64_t c = 0; c < channel_count_; ++c) {
      const uint8_t* source = pixels_ + c % pixel_stride;
      uint8_t* target = output.is_interleaved ? output.planes[0] + c : output.planes[c];
      for (int64_t x = 0, width = width_; x < width; ++x)
        target[x * output_stride] = source[x * pixel_stride];
    }
  }

  void Finish() override {
    if (integrity_ == Integrity::kValidated) return;
    DecodeRowsUpTo(decompress_info_->output_height - 1);
    if (!is_data_exhausted_)
      CallLibjpegWithRecovery([&] { jpeg_finish_decompress(decompress_info_); });
  }

 private:
  bool is_cmyk() const { return decompress_info_->out_color_space == JCS_CMYK; }

  // Returns the first decoded column. libjpeg treats a crop's edges as the image's, so the crop has
  // a margin: two chroma samples, or three blocks where block smoothing may apply.
  JDIMENSION CropColumns(const IndexRange& columns) {
    const int64_t margin = int64_t{decompress_info_->max_h_samp_factor} *
                           (decompress_info_->progressive_mode != 0 ? 3 * DCTSIZE : 2);
    JDIMENSION begin = std::max<int64_t>(columns.begin - margin, 0);
    JDIMENSION count =
        std::min<int64_t>(columns.end + margin, decompress_info_->output_width) - begin;
    jpeg_crop_scanline(decompress_info_, &begin, &count);
    return begin;
  }

  // Decodes rows until pixels_ holds row `y`.
  void DecodeRowsUpTo(int64_t y) {
    const int64_t current_row = int64_t{decompress_info_->output_scanline} - 1;
    CheckRowIndex(y, {std::max<int64_t>(current_row, 0), decompress_info_->output_height});
    if (y == current_row && !is_data_exhausted_) return;
    // libjpeg returns wrong rows after a skip that starts or ends inside an MCU row.
    const int64_t mcu_height =
        int64_t{decompress_info_->max_v_samp_factor} * DCTSIZE / decompress_info_->scale_denom;
    CallLibjpegWithRecovery([&] {
      while (!is_data_exhausted_ && decompress_info_->output_scanline <= y) {
        const int64_t row_distance = y - decompress_info_->output_scanline;
        if (integrity_ == Integrity::kValidated && row_distance >= mcu_height &&
            decompress_info_->output_scanline % mcu_height == 0) {
          jpeg_skip_scanlines(decompress_info_, row_distance - row_distance % mcu_height);
        }
        jpeg_read_scanlines(decompress_info_, &decoded_row_, 1);
      }
    });
    if (is_data_exhausted_) {
      std::ranges::fill(row_buffer_, 0);
    } else if (is_cmyk()) {
      ConvertCmykRow(pixels_, width_, channel_count_);
    }
  }

  // Calls Decompressor::CallLibjpeg, but allows truncation after min_decoded_fraction_ of the rows.
  template <typename Body>
  void CallLibjpegWithRecovery(const Body& body) {
    try {
      decompressor_.CallLibjpeg(body);
    } catch (const Error&) {
      const double decoded_fraction =
          decompress_info_->output_scanline / static_cast<double>(decompress_info_->output_height);
      if (integrity_ != Integrity::kTruncated || decompress_info_->err->msg_code != JWRN_JPEG_EOF ||
          decoded_fraction < min_decoded_fraction_) {
        throw;
      }
      is_data_exhausted_ = true;
    }
  }

  Decompressor decompressor_;
  jpeg_decompress_struct* decompress_info_;
  int64_t width_;
  int64_t channel_count_;
  Integrity integrity_;
  double min_decoded_fraction_;
  bool is_data_exhausted_ = false;  // The remaining rows are black.
  std::vector<uint8_t> row_buffer_;
  uint8_t* decoded_row_ = nullptr;
  uint8_t* pixels_ = nullptr;  // The requested columns of decoded_row_.
};

}  // namespace

std::unique_ptr<RowDecoder> MakeLibjpegDecoder(const Decode& step, std::string_view file,
                                               const Limits& limits, const PixelRegion& region,
                                               Integrity integrity) {
  return std::make_unique<LibjpegDecoder>(step, file, limits, region.columns, integrity);
}

}  // namespace dvpp::codec::jpeg
