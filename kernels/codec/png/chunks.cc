#include "kernels/codec/png/chunks.h"

#include <zlib-ng.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/orientation.h"

namespace dvpp::codec {
namespace {

// Removes the text up to and including the first `delimiter`.
void SkipField(std::string_view& text, char delimiter) {
  const size_t offset = text.find(delimiter);
  text.remove_prefix(offset == std::string_view::npos ? text.size() : offset + 1);
}

// Returns the bytes that are decompressed before any error, up to the limit that Pillow sets for a
// text chunk.
std::string InflateText(std::string_view stream) {
  std::string text(1 << 20, '\0');
  size_t size = text.size();
  zng_uncompress(reinterpret_cast<uint8_t*>(text.data()), &size, AsUint8(stream), stream.size());
  text.resize(size);
  return text;
}

// Returns the text of a tEXt, zTXt or iTXt chunk.
std::string ReadChunkText(PngChunk chunk) {
  std::string_view text = chunk.data;
  SkipField(text, '\0');  // Skips the keyword.
  if (chunk.type == "tEXt") return std::string(text);
  if (text.size() < 2) return {};
  if (chunk.type == "zTXt") return InflateText(text.substr(1));
  const bool is_compressed = text[0] != 0;
  text.remove_prefix(2);
  SkipField(text, '\0');  // Skips the language tag.
  SkipField(text, '\0');  // Skips the translated keyword.
  return is_compressed ? InflateText(text) : std::string(text);
}

// Parses ImageMagick's raw profile: an empty line, a name, a length, then hexadecimal lines.
std::string ParseRawProfile(std::string_view text) {
  for (int line = 0; line < 3; ++line) SkipField(text, '\n');
  std::string bytes;
  for (;; text.remove_prefix(2)) {
    text.remove_prefix(std::min(text.find_first_not_of(" \r\n"), text.size()));
    uint8_t byte = 0;
    if (text.size() < 2 || std::from_chars(&text[0], &text[1] + 1, byte, 16).ec != std::errc()) {
      return bytes;
    }
    bytes.push_back(static_cast<char>(byte));
  }
}

// The last chunk of each kind that can hold an orientation.
class PngMetadata {
 public:
  void AddChunk(PngChunk chunk) {
    if (chunk.type == "eXIf") exif_chunk_ = chunk;
    if (chunk.type != "tEXt" && chunk.type != "zTXt" && chunk.type != "iTXt") return;
    const std::string_view keyword = chunk.data.substr(0, chunk.data.find('\0'));
    if (keyword == "exif") exif_chunk_ = chunk;
    if (keyword == "Raw profile type exif") raw_exif_profile_ = chunk;
    if (keyword == "XML:com.adobe.xmp") xmp_chunk_ = chunk;
  }

  int GetOrientation() const {
    return ReadOrientation(ReadExif(), xmp_chunk_ ? ReadChunkText(*xmp_chunk_) : "");
  }

 private:
  std::string ReadExif() const {
    if (exif_chunk_)
      return exif_chunk_->type == "eXIf" ? std::string(exif_chunk_->data)
                                         : ReadChunkText(*exif_chunk_);
    return raw_exif_profile_ ? ParseRawProfile(ReadChunkText(*raw_exif_profile_)) : "";
  }

  std::optional<PngChunk> exif_chunk_;
  std::optional<PngChunk> raw_exif_profile_;
  std::optional<PngChunk> xmp_chunk_;
};

// Returns whether IHDR declares non-interlaced 8-bit gray, RGB or RGBA. The width limit bounds the
// memory of PngRowDecoder, which is not included in max_memory.
bool IsStreamableIhdr(std::string_view data) {
  constexpr uint32_t kMaxWidth = 1 << 20;
  const ByteReader ihdr_reader(data, std::endian::big);
  const uint32_t color_type = ihdr_reader.ReadUint(9, 1);
  const uint32_t method_bytes =
      ihdr_reader.ReadUint(10, 3);  // The compression, filter and interlace bytes.
  return data.size() == 13 && ihdr_reader.ReadUint(0, 4) <= kMaxWidth &&
         ihdr_reader.ReadUint(8, 1) == 8 &&
         (color_type == 0 || color_type == 2 || color_type == 6) && method_bytes == 0;
}

// Returns whether `type` names a valid ancillary chunk that does not affect the pixels.
bool IsIgnorableChunk(std::string_view type) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  const auto is_letter = [&](char letter) { return is_lower(letter) || is_upper(letter); };
  return is_lower(type[0]) && is_letter(type[1]) && is_upper(type[2]) && is_letter(type[3]) &&
         type != "tRNS";
}

}  // namespace

// A chunk is a length, a type, the data and a CRC.
std::optional<PngChunk> PngChunkReader::ReadChunk() {
  constexpr size_t kFramingSize = 12;
  CheckFileSize(file_, offset_);
  const std::string_view bytes = file_.substr(offset_);
  if (kPngEndChunk.starts_with(bytes.substr(0, 8))) return std::nullopt;
  const ByteReader reader(bytes, std::endian::big);
  const size_t length = reader.ReadUint(0, 4);
  CheckFileSize(file_, offset_ + kFramingSize + length);
  const std::string_view type = bytes.substr(4, 4);
  if (type == "IEND") return std::nullopt;
  offset_ += kFramingSize + length;
  return PngChunk{
      .type = type, .data = bytes.substr(8, length), .crc = reader.ReadUint(8 + length, 4)};
}

void VerifyChunkCrc(const PngChunk& chunk) {
  uint32_t crc = 0;
  for (const std::string_view bytes : {chunk.type, chunk.data}) {
    crc = zng_crc32_z(crc, AsUint8(bytes), bytes.size());
  }
  if (crc != chunk.crc) {
    ThrowError("{}: the CRC is {:08x}, expected {:08x}", chunk.type, chunk.crc, crc);
  }
}

ImageHeader ReadPngHeader(std::string_view file) {
  constexpr uint32_t kColorBit = 2;
  constexpr uint32_t kAlphaBit = 4;
  PngChunkReader chunk_reader(file);
  const std::optional<PngChunk> first_chunk = chunk_reader.ReadChunk();
  if (!first_chunk || first_chunk->type != "IHDR")
    ThrowError("the IHDR chunk is missing at byte {}", kPngSignature.size());
  const ByteReader ihdr_reader(first_chunk->data, std::endian::big);
  const uint32_t color_type = ihdr_reader.ReadUint(9, 1);
  ImageHeader header{.height = ihdr_reader.ReadUint(4, 4),
                     .width = ihdr_reader.ReadUint(0, 4),
                     .has_alpha = (color_type & kAlphaBit) != 0,
                     .is_gray = (color_type & kColorBit) == 0};
  PngMetadata metadata;
  bool is_streamable = file.starts_with(kPngSignature) && IsStreamableIhdr(first_chunk->data);
  int64_t idat_run_count = 0;
  std::string_view previous_type;
  while (const std::optional<PngChunk> chunk = chunk_reader.ReadChunk()) {
    if (chunk->type == "IDAT" && previous_type != "IDAT") ++idat_run_count;
    if (chunk->type != "IDAT" && !IsIgnorableChunk(chunk->type)) is_streamable = false;
    previous_type = chunk->type;
    if (chunk->type == "tRNS") header.has_alpha = true;
    metadata.AddChunk(*chunk);
  }
  header.is_streamable_png = is_streamable && idat_run_count == 1;
  header.orientation = metadata.GetOrientation();
  return header;
}

}  // namespace dvpp::codec
