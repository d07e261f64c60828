// Decodes Netpbm files. P1 to P3 are bilevel, gray and RGB in ASCII, P4 to P6 are the same in
// binary, and P7 is PAM.

#include <algorithm>
#include <charconv>
#include <vector>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

constexpr std::string_view kPnmWhitespace = " \t\r\n\v\f";

bool IsPnm(std::string_view file) {
  return file.size() >= 3 && file[0] == 'P' && file[1] >= '1' && file[1] <= '7' &&
         (kPnmWhitespace.contains(file[2]) || file[2] == '#');
}

class PnmDecoder {
 public:
  explicit PnmDecoder(std::string_view file) : file_(file), magic_digit_(file[1]) {
    if (magic_digit_ == '7') {
      ReadPamFields();
    } else {
      width_ = ReadNumber("width");
      height_ = ReadNumber("height");
      format_.max_value = is_bilevel() ? 1 : ReadNumber("maxval");
      format_.samples_per_pixel = magic_digit_ == '3' || magic_digit_ == '6' ? 3 : 1;
      format_.color_model = format_.samples_per_pixel == 3 ? ColorModel::kRgb : ColorModel::kGray;
      if (is_bilevel()) format_.color_model = ColorModel::kInvertedGray;
    }
    if (format_.max_value < 1 || format_.max_value > UINT16_MAX) {
      ThrowError("maxval is {}, expected 1 to 65535", format_.max_value);
    }
    if (file_.substr(offset_).starts_with('#')) SkipLine();
    ++offset_;  // One whitespace character precedes the raster.
    // An ASCII sample has at least one character.
    CheckRasterSize(file, offset_, is_ascii() ? row_sample_count() : binary_row_size(), height_);
  }

  ImageHeader GetHeader() const {
    return {.height = height_,
            .width = width_,
            .has_alpha = format_.alpha_mode != AlphaMode::kNone,
            .is_gray = CountColorSamples(format_.color_model) == 1};
  }

  void DecodePixels(const TensorView& image) {
    PixelWriter writer(format_, height_, width_, image);
    std::vector<uint16_t> samples(is_ascii() ? row_sample_count() : 0);
    for (int64_t y = 0; y < height_; ++y) {
      if (is_ascii()) {
        for (uint16_t& sample : samples) sample = ReadAsciiSample();
        writer.WritePixels(y, 0, width_, samples.data());
      } else {
        writer.WritePackedPixels(y, 0, width_, AsUint8(file_) + offset_ + y * binary_row_size(),
                                 bit_depth());
      }
    }
  }

 private:
  bool is_ascii() const { return magic_digit_ <= '3'; }
  bool is_bilevel() const { return magic_digit_ == '1' || magic_digit_ == '4'; }
  int bit_depth() const { return is_bilevel() ? 1 : (format_.max_value > 255 ? 16 : 8); }
  int64_t row_sample_count() const { return width_ * format_.samples_per_pixel; }
  int64_t binary_row_size() const { return CeilDiv(row_sample_count() * bit_depth(), 8); }

  // Stops at the line terminator.
  void SkipLine() { offset_ = std::min(file_.find_first_of("\r\n", offset_), file_.size()); }

  // Skips whitespace and comments. Fails at the end of the file.
  void SeekToken() {
    for (;; SkipLine()) {
      offset_ = file_.find_first_not_of(kPnmWhitespace, offset_);
      if (offset_ == std::string_view::npos)
        ThrowError("the file is truncated at {} bytes, expected another token", file_.size());
      if (file_[offset_] != '#') return;
    }
  }

  std::string_view ReadWord() {
    SeekToken();
    const std::string_view word =
        file_.substr(offset_, file_.find_first_of(kPnmWhitespace, offset_) - offset_);
    offset_ += word.size();
    return word;
  }

  int ReadNumber(std::string_view field_name, size_t max_length = std::string_view::npos) {
    SeekToken();
    const std::string_view text = file_.substr(offset_, max_length);
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || number < 0) {
      ThrowError("the {} at byte {} is not a number from 0 to {}", field_name, offset_, INT32_MAX);
    }
    offset_ += end - text.data();
    return number;
  }

  // Bilevel samples need no separators.
  uint16_t ReadAsciiSample() {
    const int sample = is_bilevel() ? ReadNumber("sample", 1) : ReadNumber("sample");
    if (sample > format_.max_value) {
      ThrowError("a sample is {}, expected at most maxval ({})", sample, format_.max_value);
    }
    return sample;
  }

  void ReadPamFields() {
    int depth = 0;
    std::string_view tuple_type;
    format_.max_value = 0;
    for (std::string_view key; (key = ReadWord()) != "ENDHDR";) {
      if (key == "WIDTH") {
        width_ = ReadNumber(key);
      } else if (key == "HEIGHT") {
        height_ = ReadNumber(key);
      } else if (key == "DEPTH") {
        depth = ReadNumber(key);
      } else if (key == "MAXVAL") {
        format_.max_value = ReadNumber(key);
      } else if (key == "TUPLTYPE") {
        tuple_type = ReadWord();
      }
      SkipLine();
    }
    format_.color_model = depth < 3 ? ColorModel::kGray : ColorModel::kRgb;
    if (tuple_type.starts_with("CMYK")) format_.color_model = ColorModel::kCmyk;
    const int color_count = CountColorSamples(format_.color_model);
    if (depth != color_count && depth != color_count + 1) {
      ThrowError("DEPTH is {}, expected {} or {}", depth, color_count, color_count + 1);
    }
    format_.samples_per_pixel = depth;
    if (depth > color_count) format_.alpha_mode = AlphaMode::kStraight;
  }

  std::string_view file_;
  char magic_digit_;
  size_t offset_ = 2;
  int64_t height_ = 0;
  int64_t width_ = 0;
  PixelFormat format_;
};

ImageHeader ReadPnmHeader(std::string_view file) { return PnmDecoder(file).GetHeader(); }

void DecodePnm(std::string_view file, const TensorView& image) {
  PnmDecoder(file).DecodePixels(image);
}

}  // namespace

const ImageFormat kPnm{
    .name = "PNM", .has_signature = IsPnm, .read_header = ReadPnmHeader, .decode = DecodePnm};

}  // namespace dvpp::codec
