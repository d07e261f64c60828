#include "tests/arm/neon_png.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <random>
#include <vector>

#include "kernels/codec/png/row_kernels.h"
#include "tests/kernels/guarded_buffer.h"

namespace dvpp {
namespace {

using codec::PngFilter;
using Row = std::vector<uint8_t>;

// Returns runs of noise, small values, zeros and 255, followed by the kernels' padding.
Row GenerateRow(int64_t size, std::mt19937& random) {
  Row row;
  while (std::ssize(row) < size) {
    const auto [base, range] =
        std::array<std::array<int, 2>, 4>{{{0, 256}, {0, 4}, {0, 1}, {255, 1}}}[random() % 4];
    for (auto count = random() % 100; count > 0; --count) row.push_back(base + random() % range);
  }
  row.resize(size + codec::kPngRowPadding);
  return row;
}

int PredictByte(PngFilter filter, int left, int above, int upper_left) {
  const int estimate = left + above - upper_left;
  const int paeth = std::ranges::min({left, above, upper_left}, {},
                                     [&](int value) { return std::abs(estimate - value); });
  return std::array{0, left, above, (left + above) / 2, paeth}[static_cast<int>(filter)];
}

void CheckUnfiltering(PngFilter filter, int pixel_size, int64_t width, std::mt19937& random) {
  const int64_t size = width * pixel_size;
  const Row filtered_row = GenerateRow(size, random);
  const Row previous_row = GenerateRow(size, random);
  Row row(filtered_row.size());
  codec::UnfilterPngRow(filter, pixel_size, filtered_row.data(), previous_row.data(), size,
                        row.data());
  for (int64_t i = 0; i < size; ++i) {
    const int64_t left = i - pixel_size;
    const int prediction = PredictByte(filter, left < 0 ? 0 : row[left], previous_row[i],
                                       left < 0 ? 0 : previous_row[left]);
    if (row[i] != (filtered_row[i] + prediction) % 256) {
      ThrowError("PNG filter {} with pixel_size {} is wrong at byte {}: got {}, expected {}",
                 static_cast<int>(filter), pixel_size, i, int{row[i]},
                 (filtered_row[i] + prediction) % 256);
    }
  }
}

void CheckConversions(int64_t width, std::mt19937& random) {
  const Row source = GenerateRow(4 * width, random);
  const GuardedBuffer buffer(3 * width, false);
  auto* rgb = reinterpret_cast<uint8_t*>(buffer.data());
  const auto check_output = [&](std::string_view kernel, const auto& compute_expected) {
    for (int64_t i = 0; i < 3 * width; ++i) {
      const int expected = compute_expected(i / 3, i % 3);
      if (rgb[i] != expected)
        ThrowError("{} is wrong at byte {}: got {}, expected {}", kernel, i, int{rgb[i]}, expected);
    }
  };
  codec::ExpandGrayRow(source.data(), width, rgb);
  check_output("ExpandGrayRow", [&](int64_t x, int64_t) { return source[x]; });
  codec::DropAlphaFromRow(source.data(), width, rgb);
  check_output("DropAlphaFromRow", [&](int64_t x, int64_t c) { return source[4 * x + c]; });
}

}  // namespace

void CheckPngKernels() {
  for (int width = 1; width <= 500; ++width) {
    std::mt19937 random(width);
    for (int filter = 0; filter < 5; ++filter) {
      for (const int pixel_size : {1, 3, 4}) {
        CheckUnfiltering(static_cast<PngFilter>(filter), pixel_size, width, random);
      }
    }
    CheckConversions(width, random);
  }
  std::cout << "The PNG row kernels match the specification on NEON\n";
}

}  // namespace dvpp
