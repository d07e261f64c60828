// Writes the input of neon_test: each random chain's description, and the OpenCV backend's result
// of each Step; then one JPEG case for every ten chains.
//
//   write_expected CHAINS

#include <iostream>

#include "kernels/base/text.h"
#include "kernels/opencv/backend.h"
#include "tests/kernels/jpeg/libjpeg_oracle.h"
#include "tests/kernels/random_chain_runner.h"

namespace dvpp {
namespace {

namespace jpeg = codec::jpeg;

// Each case is a line of sizes, a JPEG file, and its pixels according to libjpeg-turbo.
void WriteJpegCases(int64_t case_count) {
  std::mt19937 random(1);
  for (int64_t i = 0; i < case_count; ++i) {
    const int max_size = i % 20 == 0 ? 700 : i % 2 == 0 ? 100 : 18;
    const std::string file =
        jpeg::EncodeRandomImage(jpeg::DrawCommonEncoding(random, max_size), random);
    const jpeg::ExpectedImage image =
        jpeg::DecodeWithLibjpeg(file, {.channels = i % 7 == 0 ? 1 : 3}).image;
    std::cout << StrFormat("{} {} {} {}\n", file.size(), image.height, image.width,
                           image.channel_count)
              << file;
    std::cout.write(reinterpret_cast<const char*>(image.pixels.data()), std::ssize(image.pixels));
  }
}

}  // namespace
}  // namespace dvpp

int main(int argc, char** argv) try {
  if (argc != 2) dvpp::ThrowError("usage: write_expected CHAINS");
  for (int64_t seed = 0, chain_count = dvpp::ToInt(argv[1]); seed < chain_count; ++seed) {
    dvpp::RandomChainRunner runner = dvpp::MakeMixedChainRunner(seed);
    std::cout << runner.description() << '\0';
    for (size_t step = 0; step < runner.size(); ++step)
      std::cout << AsBytes(runner.RunStep(dvpp::opencv::GetBackend(), step));
  }
  dvpp::WriteJpegCases(dvpp::ToInt(argv[1]) / 10);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
