#pragma once

// The chunk structure of a PNG file.

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernels/ir/image_steps.h"

namespace dvpp::codec {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1A\n";
inline constexpr std::string_view kPngEndChunk("\0\0\0\0IEND\xAE\x42\x60\x82", 12);

struct PngChunk {
  std::string_view type;
  std::string_view data;
  uint32_t crc = 0;  // The CRC that the file stores.
};

void VerifyChunkCrc(const PngChunk& chunk);

// Iterates over the chunks before IEND. The file may lack IEND, in whole or in part.
class PngChunkReader {
 public:
  explicit PngChunkReader(std::string_view file) : file_(file) {}

  // Returns nullopt after the last chunk. Fails for a truncated chunk.
  std::optional<PngChunk> ReadChunk();

  // Returns the end offset of the last chunk that was read.
  size_t offset() const { return offset_; }

 private:
  std::string_view file_;
  size_t offset_ = kPngSignature.size();
};

ImageHeader ReadPngHeader(std::string_view file);

}  // namespace dvpp::codec
