#include "tests/kernels/jpeg/libjpeg_oracle.h"

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>

// libjpeg's headers need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace dvpp::codec::jpeg {
namespace {

// Keeps the table's symbols, and gives them random lengths that satisfy Kraft's inequality.
void RandomizeCodeLengths(JHUFF_TBL& table, std::mt19937& random) {
  int symbol_count = 0;
  for (UINT8& count : table.bits) symbol_count += std::exchange(count, 0);
  std::shuffle(table.huffval, table.huffval + symbol_count, random);
  const int min_length = DrawInteger(random, 1, 16);
  int free_code_count = 0xFFFF - symbol_count;  // The unit is one 16-bit code.
  for (int i = 0; i < symbol_count; ++i) {
    int length = DrawInteger(random, min_length, 16);
    while ((1 << (16 - length)) - 1 > free_code_count) ++length;
    free_code_count -= (1 << (16 - length)) - 1;
    ++table.bits[length];
  }
}

void ConfigureCompressor(jpeg_compress_struct& info, const Encoding& encoding,
                         std::mt19937& random) {
  constexpr std::array kColorSpaces = {JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB, JCS_CMYK, JCS_YCCK};
  const J_COLOR_SPACE color_space = kColorSpaces[std::to_underlying(encoding.color_space)];
  const bool has_key = color_space == JCS_CMYK || color_space == JCS_YCCK;
  info.image_height = encoding.height;
  info.image_width = encoding.width;
  info.input_components = has_key ? 4 : 3;
  info.in_color_space = has_key ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_colorspace(&info, color_space);
  jpeg_set_quality(&info, encoding.quality, TRUE);
  info.restart_interval = encoding.restart_interval;
  info.optimize_coding = encoding.tables == Tables::kOptimized ? TRUE : FALSE;
  for (size_t i = 0; std::cmp_less(i, info.num_components); ++i) {
    jpeg_component_info& component = info.comp_info[i];
    component.h_samp_factor = i < 2 ? encoding.sampling[2 * i] : 1;
    component.v_samp_factor = i < 2 ? encoding.sampling[2 * i + 1] : 1;
    if (encoding.tables == Tables::kShared) component.dc_tbl_no = component.ac_tbl_no = 0;
  }
  for (int i = 0; i < 2 && encoding.tables == Tables::kRandomLengths; ++i) {
    RandomizeCodeLengths(*info.dc_huff_tbl_ptrs[i], random);
    RandomizeCodeLengths(*info.ac_huff_tbl_ptrs[i], random);
  }
  static constexpr std::array<jpeg_scan_info, 4> kComponentScans = {
      {{1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}, {1, {3}, 0, 63, 0, 0}}};
  switch (encoding.coding) {
    case Coding::kSequential: break;
    case Coding::kScanPerComponent:
      info.scan_info = kComponentScans.data();
      info.num_scans = info.num_components;
      break;
    case Coding::kProgressive: jpeg_simple_progression(&info); break;
    case Coding::kDcScanOnly:
      jpeg_simple_progression(&info);
      info.num_scans = 1;
      break;
    case Coding::kArithmetic: info.arith_code = TRUE; break;
  }
}

// A decompressor that records errors and warnings, where libjpeg would print them and exit.
class Decompressor {
 public:
  explicit Decompressor(LibjpegResult& result) : result_(result) {
    info_.err = jpeg_std_error(&error_manager_);
    info_.client_data = this;
    error_manager_.error_exit = AbortDecoding;
    error_manager_.emit_message = HandleMessage;
    jpeg_create_decompress(&info_);
  }
  ~Decompressor() { jpeg_destroy_decompress(&info_); }

  // Calls `body`, which must hold no object with a destructor, after reading the header.
  template <typename Body>
  void ReadJpeg(std::string_view file, const Body& body) {
    if (setjmp(jump_buffer_) != 0) return;  // NOLINT(modernize-avoid-setjmp-longjmp)
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&info_, TRUE);
    body(info_);
  }

 private:
  [[noreturn]] static void AbortDecoding(j_common_ptr info) {
    auto& owner = *static_cast<Decompressor*>(info->client_data);
    std::array<char, JMSG_LENGTH_MAX> message{};
    info->err->format_message(info, message.data());
    owner.result_.error = message.data();
    std::longjmp(owner.jump_buffer_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  static void HandleMessage(j_common_ptr info, int trace_level) {
    auto& owner = *static_cast<Decompressor*>(info->client_data);
    const int code = info->err->msg_code;
    if (trace_level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL) {
      return;
    }
    if (code != JWRN_EXTRANEOUS_DATA) AbortDecoding(info);
    if (owner.info_.input_scan_number > 0) owner.result_.has_extraneous_bytes = true;
  }

  LibjpegResult& result_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr error_manager_{};
  std::jmp_buf jump_buffer_{};
};

void ConvertCmykToRgb(ExpectedImage& image) {
  std::vector<uint8_t> rgb;
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    if (i % 4 != 3) rgb.push_back(std::lround(image.pixels[i] * image.pixels[i | 3] / 255.0));
  }
  image.pixels = rgb;
  image.channel_count = 3;
}

}  // namespace

std::string ToString(const Encoding& encoding) {
  const auto& [luma_x, luma_y, chroma_x, chroma_y] = encoding.sampling;
  return StrFormat(
      "{}x{}, color space {}, sampling {}x{} {}x{}, coding {}, tables {}, quality {}, restart "
      "interval {}",
      encoding.width, encoding.height, std::to_underlying(encoding.color_space), luma_x, luma_y,
      chroma_x, chroma_y, std::to_underlying(encoding.coding), std::to_underlying(encoding.tables),
      encoding.quality, encoding.restart_interval);
}

Encoding DrawCommonEncoding(std::mt19937& random, int max_size) {
  const auto draw_integer = [&](int min, int max) { return DrawInteger(random, min, max); };
  return {
      .height = draw_integer(1, max_size),
      .width = draw_integer(1, max_size),
      .color_space = draw_integer(0, 4) == 0 ? ColorSpace::kGray : ColorSpace::kYcbcr,
      .sampling = {draw_integer(1, 2), draw_integer(1, 2), 1, 1},
      .coding = draw_integer(0, 3) == 0 ? Coding::kProgressive : Coding::kSequential,
      .tables = static_cast<Tables>(draw_integer(0, 3)),
      .quality = std::min(draw_integer(1, 120), 100),
      .restart_interval = draw_integer(0, 1) == 0 ? 0 : draw_integer(1, 1 << draw_integer(0, 10)),
      .noise_amplitude = 1 << draw_integer(0, 8)};
}

std::string EncodeRandomImage(const Encoding& encoding, std::mt19937& random) {
  jpeg_compress_struct info{};
  jpeg_error_mgr error_manager{};
  info.err = jpeg_std_error(&error_manager);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  size_t size = 0;
  jpeg_mem_dest(&info, &bytes, &size);
  ConfigureCompressor(info, encoding, random);
  jpeg_start_compress(&info, TRUE);
  const int channel_count = info.input_components;
  std::vector<uint8_t> row(static_cast<size_t>(encoding.width) * channel_count);
  const int slope = DrawInteger(random, 0, 3);
  int noise_begin = 0;
  uint32_t noise = random();
  for (int y = 0; y < encoding.height; ++y) {
    if (random() % 32 == 0) noise_begin = DrawInteger(random, 0, encoding.width);
    for (int i = 0; i < std::ssize(row); ++i) {
      const int x = i / channel_count;
      noise = noise * 1664525 + 1013904223;
      row[i] = slope * (x + y * (i % channel_count)) / 4 +
               (x >= noise_begin ? (noise >> 24) * encoding.noise_amplitude >> 8 : 0);
    }
    uint8_t* data = row.data();
    jpeg_write_scanlines(&info, &data, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(bytes, std::free);
  return {reinterpret_cast<char*>(bytes), size};
}

LibjpegResult DecodeWithLibjpeg(std::string_view file, const Decode& step) {
  LibjpegResult result;
  ExpectedImage& image = result.image;
  Decompressor(result).ReadJpeg(file, [&](jpeg_decompress_struct& info) {
    if (info.num_components != 4)
      info.out_color_space = step.channels.max == 3 ? JCS_RGB : JCS_GRAYSCALE;
    info.scale_num = 1;
    info.scale_denom = step.reduction;
    info.do_fancy_upsampling = step.fancy_upsampling ? TRUE : FALSE;
    jpeg_start_decompress(&info);
    image.height = info.output_height;
    image.width = info.output_width;
    image.channel_count = info.output_components;
    image.pixels.resize(image.height * image.width * image.channel_count);
    while (info.output_scanline < info.output_height) {
      uint8_t* row = &image.pixels[info.output_scanline * image.width * image.channel_count];
      jpeg_read_scanlines(&info, &row, 1);
    }
    jpeg_finish_decompress(&info);
  });
  if (image.channel_count == 4) ConvertCmykToRgb(image);
  return result;
}

int64_t FindMaxBlockMagnitude(std::string_view file) {
  int64_t max_magnitude = 0;
  LibjpegResult result;
  Decompressor(result).ReadJpeg(file, [&](jpeg_decompress_struct& info) {
    jvirt_barray_ptr* arrays = jpeg_read_coefficients(&info);
    for (int i = 0; i < info.num_components; ++i) {
      const jpeg_component_info& component = info.comp_info[i];
      for (JDIMENSION y = 0; y < component.height_in_blocks; ++y) {
        JBLOCKROW row = *info.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info),
                                                      arrays[i], y, 1, FALSE);
        for (const JBLOCK& block : std::span(row, component.width_in_blocks)) {
          int64_t magnitude = 0;
          for (int k = 0; k < DCTSIZE2; ++k)
            magnitude += int64_t{std::abs(block[k])} * component.quant_table->quantval[k];
          max_magnitude = std::max(max_magnitude, magnitude);
        }
      }
    }
  });
  return max_magnitude;
}

}  // namespace dvpp::codec::jpeg
