// The ops that decode and encode JPEG.

#include <algorithm>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <optional>
#include <span>

#include "tests/simulator/op.h"

namespace dvpp_sim {
namespace {

using Bytes = std::span<const uint8_t>;

struct Header {
  cv::Size size;
  bool is_hardware_decodable;
};

int ReadBigEndian16(Bytes bytes, size_t offset) { return bytes[offset] << 8 | bytes[offset + 1]; }

// Returns whether a frame header describes gray, or YUV sampled as 444, 422, 420 or 440.
bool HasSupportedSampling(Bytes frame) {
  if (frame[5] == 1) return true;
  if (frame[5] != 3 || frame.size() < 15 || frame[6] == 'R') return false;
  const int luma = frame[7], chroma = frame[10];
  const auto is_ratio_1_or_2 = [](int a, int b) { return a == b || a == 2 * b; };
  return chroma == frame[13] && is_ratio_1_or_2(luma >> 4, chroma >> 4) &&
         is_ratio_1_or_2(luma & 15, chroma & 15);
}

// Reads the segments up to the first scan.
std::optional<Header> ReadHeader(Bytes file) {
  if (file.size() < 2 || ReadBigEndian16(file, 0) != 0xFFD8) return {};
  Bytes frame;
  bool is_sequential_huffman = false, is_adobe_rgb = false;
  for (size_t offset = 2; offset + 4 <= file.size();) {
    const int marker = file[offset + 1];
    if (file[offset] != 0xFF || marker < 0xC0 || marker == 0xFF ||
        (marker >= 0xD0 && marker <= 0xD9)) {
      ++offset;  // Skips a fill byte, an invalid byte, or a marker without a segment.
      continue;
    }
    const size_t length = ReadBigEndian16(file, offset + 2);
    if (length < 2 || offset + 2 + length > file.size()) return {};
    const Bytes segment = file.subspan(offset + 4, length - 2);
    offset += 2 + length;
    if (marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
      frame = segment;
      is_sequential_huffman = marker <= 0xC1;
    } else if (marker == 0xEE && segment.size() >= 12 && segment[0] == 'A') {
      is_adobe_rgb = segment[11] == 0;
    } else if (marker == 0xDA) {
      if (frame.size() < 6 || segment.empty()) return {};
      const int height = ReadBigEndian16(frame, 1), width = ReadBigEndian16(frame, 3),
                components = frame[5];
      const bool is_single_scan = segment[0] == components;
      return Header{{width, height},
                    is_sequential_huffman && is_single_scan && frame[0] == 8 &&
                        HasSupportedSampling(frame) && (!is_adobe_rgb || components != 3) &&
                        std::min(width, height) >= 32 && std::max(width, height) <= 16384};
    }
  }
  return {};
}

cv::Mat DecodeJpeg(Bytes file, const Image& image) {
  const std::optional<Header> header = ReadHeader(file);
  Require(header.has_value(), kRtInternal, "acldvppDecodeJpeg found no JPEG header in {} bytes",
          file.size());
  RequireSafe(
      header->size == image.size, kRtInternal,
      "acldvppDecodeJpeg: the size of out differs from the JPEG header's: {}x{}, expected {}x{}",
      image.size.width, image.size.height, header->size.width, header->size.height);
  if (!header->is_hardware_decodable) IncrementCounter("software_decodes");
  // An end marker makes libjpeg fill in what a truncated file lacks.
  std::vector<uint8_t> terminated_file(file.begin(), file.end());
  terminated_file.insert(terminated_file.end(), {0xFF, 0xD9});
  const int color = image.channels == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR;
  cv::Mat pixels = cv::imdecode(terminated_file, color | cv::IMREAD_IGNORE_ORIENTATION);
  Require(!pixels.empty(), kRtInternal, "acldvppDecodeJpeg cannot decode the file of {} bytes",
          file.size());
  if (image.channels == 3) cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
  return pixels;
}

std::vector<uint8_t> EncodeJpeg(cv::Mat pixels, int quality) {
  if (pixels.channels() == 3) cv::cvtColor(pixels, pixels, cv::COLOR_RGB2BGR);
  std::vector<uint8_t> file;
  Require(cv::imencode(".jpg", pixels, file, {cv::IMWRITE_JPEG_QUALITY, quality}), kRtInternal,
          "acldvppEncodeJpeg cannot encode the image of {}x{} at quality {}", pixels.cols,
          pixels.rows, quality);
  return file;
}

size_t GetMinOutputCapacity(cv::Size size) {
  const size_t padded_area = cv::alignSize(size.width, 16) * cv::alignSize(size.height, 16);
  return cv::alignSize(padded_area * 3 / 2 + 768, 2 << 20);
}

}  // namespace

extern "C" {

int32_t acldvppDecodeJpegGetWorkspaceSize(const aclTensor* self, uint32_t channels,
                                          bool recover_truncated, aclTensor* out,
                                          uint64_t* workspace, aclOpExecutor** executor) {
  return PlanOp(
      {__func__, self, out, workspace, executor}, kExtendedLimits, [&](Arguments& arguments) {
        const size_t length = arguments.ReadByteCount(self);
        const Image image = arguments.ReadImage(out, kExtendedLimits);
        CheckArgument(recover_truncated, "tryRecoverTruncated is reserved and must be true");
        CheckArgument(image.depth == CV_8U, "out must be UINT8, got {}", GetDtypeName(image.depth));
        CheckArgument(channels == static_cast<uint32_t>(image.channels),
                      "channels is {}, expected out's channel count {}", channels, image.channels);
        // A file whose upload is still queued can only be checked at synchronization.
        if (const MemoryRange file = GetTensorRange(self); !HasDataRace(file)) {
          const std::optional<Header> header =
              ReadHeader({ResolveDeviceRange(file, kDvppInvalid), length});
          const cv::Size expected_size = header ? header->size : image.size;
          CheckArgument(image.size == expected_size,
                        "the size of out differs from the JPEG header's: {}x{}, expected {}x{}",
                        image.size.width, image.size.height, expected_size.width,
                        expected_size.height);
        }
        return [=](const uint8_t* source, uint8_t* destination) {
          StoreImage(DecodeJpeg({source, length}, image), image, destination);
        };
      });
}

int32_t acldvppEncodeJpegGetWorkspaceSize(const aclTensor* self, uint32_t quality, aclTensor* out,
                                          uint64_t* workspace, aclOpExecutor** executor) {
  static constexpr Limits kLimits{32, 32, 8192, 8192};
  return PlanOp({__func__, self, out, workspace, executor}, kLimits, [&](Arguments& arguments) {
    const Image image = arguments.ReadImage(self, kLimits);
    const size_t capacity = arguments.ReadByteCount(out);
    CheckArgument(image.depth == CV_8U, "self must be UINT8, got {}", GetDtypeName(image.depth));
    CheckArgument(image.size.width % 2 == 0 && image.size.height % 2 == 0,
                  "W and H must be even, got W {}, H {}", image.size.width, image.size.height);
    CheckArgument(quality >= 1 && quality <= 100, "the quality must be 1..100, got {}", quality);
    CheckArgument(capacity >= GetMinOutputCapacity(image.size),
                  "out has {} bytes, expected at least the worst-case JPEG size {}", capacity,
                  GetMinOutputCapacity(image.size));
    return [=](const uint8_t* source, uint8_t* destination) {
      const std::vector<uint8_t> file = EncodeJpeg(LoadImage(image, source), quality);
      Require(file.size() <= capacity, kRtInternal,
              "acldvppEncodeJpeg exceeded the capacity of out: {} bytes, expected at most {}",
              file.size(), capacity);
      std::ranges::copy(file, destination);
      if (GetState().tensors.contains(out)) GetState().tensors.at(out).dims[0] = file.size();
    };
  });
}

DVPP_SIM_PHASE_2(acldvppDecodeJpeg);
DVPP_SIM_PHASE_2(acldvppEncodeJpeg);

}  // extern "C"
}  // namespace dvpp_sim
