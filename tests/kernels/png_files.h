#pragma once

// Writes PNG files, and computes with libpng what PngRowDecoder should return for them.

#include <zlib.h>

#include <string>
#include <vector>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/png/chunks.h"
#include "kernels/codec/png/libpng_decoder.h"
#include "kernels/codec/png/row_decoder.h"

namespace dvpp::codec {

inline std::string ToBigEndian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

inline std::string WritePngChunk(std::string_view type, std::string_view data) {
  const std::string body = std::string(type).append(data);
  return ToBigEndian(data.size()) + body + ToBigEndian(crc32(0, AsUint8(body), body.size()));
}

inline std::string CompressWithZlib(std::string_view bytes, int compression_level) {
  uLongf size = compressBound(bytes.size());
  std::string stream(size, '\0');
  compress2(reinterpret_cast<Bytef*>(stream.data()), &size, AsUint8(bytes), bytes.size(),
            compression_level);
  stream.resize(size);
  return stream;
}

// Writes an 8-bit file with 1, 3 or 4 channels. `stream` is split into chunks of `idat_size` bytes.
inline std::string WritePng(int64_t height, int64_t width, int64_t channel_count,
                            std::string_view stream, size_t idat_size) {
  const char color_type = channel_count == 1 ? '\0' : (channel_count == 3 ? '\2' : '\6');
  const std::string fields = {8, color_type, 0, 0, 0};
  std::string file(kPngSignature);
  file += WritePngChunk("IHDR", ToBigEndian(width) + ToBigEndian(height) + fields);
  for (size_t offset = 0; offset < stream.size(); offset += idat_size) {
    file += WritePngChunk("IDAT", stream.substr(offset, idat_size));
  }
  return file.append(kPngEndChunk);
}

// Returns every row of the columns that `params` selects.
inline std::vector<uint8_t> ComputeExpectedRows(std::string_view file,
                                                const PngRowDecoder::Params& params) {
  const Tensor rgba(DType::kUint8, {params.header.height, params.header.width, 4});
  DecodeWithLibpng(file, rgba.view());
  std::vector<uint8_t> rows;
  for (int64_t y = 0; y < params.header.height; ++y) {
    for (int64_t x = params.first_column; x < params.first_column + params.width; ++x) {
      const uint8_t* pixel = rgba.view().as<uint8_t>() + (y * params.header.width + x) * 4;
      rows.insert(rows.end(), pixel, pixel + params.channel_count);
    }
  }
  return rows;
}

}  // namespace dvpp::codec
