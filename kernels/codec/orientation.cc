#include "kernels/codec/orientation.h"

#include <string>

#include "kernels/codec/byte_reader.h"

namespace dvpp::codec {
namespace {

constexpr std::string_view kExifPrefix("Exif\0\0", 6);

int ToValidOrientation(uint32_t value) {
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

// RDF stores a property either as an attribute or as an element.
int ReadXmpOrientation(std::string_view xmp) {
  constexpr std::string_view kOrientationProperty = "tiff:Orientation";
  for (size_t offset = 0; (offset = xmp.find(kOrientationProperty)) != std::string_view::npos;) {
    xmp.remove_prefix(offset + kOrientationProperty.size());
    for (const std::string_view separator : {"=\"", ">"}) {
      if (!xmp.starts_with(separator) || xmp.size() == separator.size()) continue;
      const char digit = xmp[separator.size()];
      if (digit >= '0' && digit <= '9') return ToValidOrientation(digit - '0');
    }
  }
  return 1;
}

}  // namespace

// EXIF data has TIFF's structure. Each entry of its first IFD is a tag, type, count and value.
std::optional<int> FindExifOrientation(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kLongType = 4;
  constexpr uint32_t kSignedLongType = 9;
  constexpr size_t kEntrySize = 12;
  while (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return std::nullopt;
  const ByteReader reader(exif, exif.starts_with("II") ? std::endian::little : std::endian::big);
  const size_t ifd_offset = reader.ReadUint(4, 4);
  std::optional<int> orientation;
  for (size_t i = 0; i < reader.ReadUint(ifd_offset, 2); ++i) {
    const size_t entry_offset = ifd_offset + 2 + i * kEntrySize;
    if (entry_offset + kEntrySize > exif.size()) break;
    if (reader.ReadUint(entry_offset, 2) != kOrientationTag) continue;
    const uint32_t type = reader.ReadUint(entry_offset + 2, 2);
    const size_t value_size = type == kLongType || type == kSignedLongType ? 4 : 2;
    orientation = ToValidOrientation(reader.ReadUint(entry_offset + 8, value_size));
  }
  return orientation;
}

int ReadOrientation(std::string_view exif, std::string_view xmp) {
  const std::optional<int> orientation = FindExifOrientation(exif);
  return orientation ? *orientation : ReadXmpOrientation(xmp);
}

int ReadJpegOrientation(std::string_view file) {
  constexpr std::string_view kXmpPrefix("http://ns.adobe.com/xap/1.0/\0", 29);
  constexpr uint32_t kFillByte = 0xFF;
  constexpr uint32_t kFirstRestartMarker = 0xD0;
  constexpr uint32_t kStartOfScanMarker = 0xDA;
  constexpr uint32_t kApp1 = 0xE1;
  const ByteReader reader(file, std::endian::big);
  std::string exif;  // The EXIF data may span several segments.
  std::string_view xmp;
  for (size_t offset = 2; offset + 4 <= file.size();) {
    const uint32_t marker = reader.ReadUint(offset + 1, 1);
    const bool has_length = marker > 1 && marker != kFillByte &&
                            (marker < kFirstRestartMarker || marker >= kStartOfScanMarker);
    if (reader.ReadUint(offset, 1) != kFillByte || !has_length) {
      ++offset;  // Decoders skip extraneous bytes between segments.
      continue;
    }
    if (marker == kStartOfScanMarker) break;
    // The length includes its own 2 bytes.
    const size_t length = std::max(reader.ReadUint(offset + 2, 2), 2U);
    if (marker == kApp1) {
      const std::string_view payload = file.substr(offset + 4, length - 2);
      if (payload.starts_with(kExifPrefix)) exif += payload.substr(kExifPrefix.size());
      if (payload.starts_with(kXmpPrefix)) xmp = payload;
    }
    offset += 2 + length;
  }
  return ReadOrientation(exif, xmp);
}

}  // namespace dvpp::codec
