#pragma once

// Steps that depend on an image's layout. Each takes uint8 or float32 at rank 3 or 4, in NHWC or
// NCHW. Colors are RGB, white is 255 or 1, and 8-bit results are rounded to nearest and clamped.

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/base/tensor_desc.h"
#include "kernels/ir/resample.h"

namespace dvpp {

// The padding before "abcd": kEdge aa|abcd, kReflect cb|abcd, kSymmetric ba|abcd.
enum class PadMode : uint8_t { kConstant, kEdge, kReflect, kWrap, kSymmetric };

// Returns the index in [0, length) that is copied to `position`. `mode` must not be kConstant.
int64_t GetPadSourceIndex(PadMode mode, int64_t position, int64_t length);

// The weights of red, green and blue in the grayscale conversion.
inline constexpr std::array kGrayWeights = {0.299, 0.587, 0.114};

using Matrix3 = std::array<double, 9>;  // The elements are in row-major order.

// Returns nullopt if `matrix`, whose last row must be 0 0 1, is singular.
std::optional<Matrix3> InvertAffine(const Matrix3& matrix);

// Output pixel (x, y) samples the input at (u / w, v / w), where (u, v, w) = matrix * (x, y, 1).
struct Warp {
  // The parameters of the hardware's rotation call.
  struct Rotation {
    double degrees = 0;
    bool expands = false;
    std::optional<std::array<int64_t, 2>> center;  // The order is x, y.
  };

  Layout layout = Layout::kNhwc;
  std::vector<Matrix3> matrices;  // One matrix for all images, or one for each.
  Dim height;
  Dim width;
  Filter filter = Filter::kLinear;
  PadMode border = PadMode::kConstant;
  double fill = 0;
  std::optional<Rotation> rotation;  // The rotation parameters, if the matrix is a rotation.
};

// ONNX's GridSample: float32 NCHW with any number of channels, sampled at the (x, y) in operand 1,
// float32 [N, H, W, 2]. The coordinates span the image from -1 to 1. Filter::kNearest rounds ties
// to even.
struct Remap {
  float Position(float coordinate, int64_t length) const {
    const auto pixels = static_cast<float>(length);
    return align_corners ? (coordinate + 1) / 2 * (pixels - 1)
                         : ((coordinate + 1) * pixels - 1) / 2;
  }

  Filter filter = Filter::kLinear;
  PadMode border = PadMode::kConstant;
  bool align_corners = false;  // -1 and 1 are the centers of the outer pixels, not their edges.
};

// Applies a Gaussian blur.
struct Blur {
  Layout layout = Layout::kNhwc;
  std::array<int64_t, 2> size{};  // The kernel width and height, which are odd.
  std::array<double, 2> sigma{};
  PadMode border = PadMode::kConstant;
};

// Adjusts an image's colors. Floats are clamped to [0, 1] unless noted.
struct AdjustColor {
  enum class Kind : uint8_t {
    kBrightness,       // Multiplies each value by `amount`.
    kContrast,         // Scales the distance from the image's mean gray by `amount`.
    kChannelContrast,  // Scales the distance from each channel's mean, without clamping.
    kSaturation,       // Scales the distance from each pixel's gray.
    kHsvSaturation,    // Multiplies HSV's saturation by `amount`.
    kHue,              // Adds `amount` turns to HSV's hue, without clamping.
    kSharpness,        // Scales the distance from a smoothed copy.
    kAutoContrast,     // Stretches each channel's range; `range` is the cutoffs in percent.
    kEqualize,         // Equalizes each channel's histogram.
    kInvert,           // Subtracts each value from white, without clamping.
    kPosterize,        // Keeps the top `amount` bits.
    kSolarize,         // Inverts the values within `range`, without clamping.
  };

  Layout layout = Layout::kNhwc;
  Kind kind = Kind::kBrightness;
  double amount = 1;
  std::array<double, 2> range{};
  std::bitset<256> ignored_levels;  // The levels that kAutoContrast's histogram excludes.
};

// One of OpenCV's first twelve color conversions, which have the same codes in acldvpp.
struct ConvertColor {
  static constexpr int kAddAlpha = 0;
  static constexpr int kSwapRedAndBlue = 4;
  static constexpr int kSwapRedAndBlueWithAlpha = 5;
  static constexpr int kRgbToGray = 7;
  static constexpr int kGrayToRgb = 8;

  int64_t channels_in() const { return std::array{3, 4, 3, 4, 3, 4, 3, 3, 1, 1, 4, 4}[code]; }
  int64_t channels_out() const { return std::array{4, 3, 4, 3, 3, 4, 1, 1, 3, 4, 1, 1}[code]; }
  // Returns whether each result channel is a copy of an operand channel, which GetSourceChannel
  // gives.
  bool IsChannelShuffle() const { return channels_out() == 3 || code == 5; }
  int64_t GetSourceChannel(int64_t channel) const {
    if (channels_in() == 1) return 0;
    const bool swaps_red_and_blue = (code >= 2 && code <= 6) || code == 10;
    return swaps_red_and_blue && channel < 3 ? 2 - channel : channel;
  }

  Layout layout = Layout::kNhwc;
  int code = kRgbToGray;
};

// Fills a box that lies inside the image.
struct Erase {
  Layout layout = Layout::kNhwc;
  std::array<int64_t, 4> box{};  // The order is top, left, height, width.
  std::vector<double> values;    // One value for all channels, or one for each.
};

// Converts uint8 [..., H * 3 / 2, W], a Y plane above interleaved chroma, to [..., H, W, 3].
struct YuvToRgb {
  // The weights have kShift fractional bits. Luma is offset by `black`, and chroma by 128.
  struct Weights {
    static constexpr int kShift = 20;
    int32_t black, luma, red_v, green_u, green_v, blue_u;
  };
  Weights weights() const;

  bool v_first = false;  // V precedes U, as in NV21.
  bool bt709 = false;
  bool full_range = false;
};

// Composites uint8 [..., H, W, 4] with straight alpha over an opaque color, giving [..., H, W, 3].
struct CompositeAlpha {
  std::array<uint8_t, 3> background{255, 255, 255};
};

// The properties of an image file that are read without decoding its pixels.
struct ImageHeader {
  int64_t height = 0;  // The stored height, before `orientation` is applied.
  int64_t width = 0;
  int orientation = 1;             // The EXIF orientation, from 1 to 8.
  bool has_alpha = false;          // The file has an alpha channel or a transparent color.
  bool is_streamable_png = false;  // The PNG is non-interlaced 8-bit gray, RGB or RGBA.
  bool is_jpeg = false;
  bool is_gray = false;
  // The reason, if any, why a JPEG is not the complete baseline YCbCr or gray file that DVPP needs.
  std::string_view non_baseline_reason;
};

// Decodes an image file to uint8 [H, W, channels], in the stored orientation. 3 channels are RGB
// without alpha. 4 are RGBA with straight alpha, and need header->has_alpha. 1 is a JPEG's luma.
struct Decode {
  std::optional<ImageHeader> header;  // The header is set when the graph is specialized.
  Dim channels = 3;
  // The result is uint16 [H, W, 1]: the palette indices, or the gray samples without scaling.
  bool as_labels = false;
  // The remaining fields apply only to JPEG.
  int64_t reduction = 1;  // Divides the height and the width, rounding up.
  bool fancy_upsampling = true;
  bool fast_dct = false;
  // The fraction of rows that a truncated file must have. The missing rows are black.
  std::optional<double> min_decoded_fraction;
};

// Encodes uint8 [H, W, 1 or 3] to the bytes of a JPEG file. The result has a dynamic size, and a
// kernel's buffer has the maximum size. See GetEncodedLength.
struct Encode {
  int64_t quality = 75;
};

}  // namespace dvpp
