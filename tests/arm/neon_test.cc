// Compares the fused backend on NEON with the OpenCV backend's results for the same random chains,
// and the JPEG decoder with libjpeg-turbo's, both computed on the build machine. `run`
// cross-compiles it without the plugin's libraries.
//
//   write_expected CHAINS | neon_test CHAINS

#include <iostream>

#include <hwy/detect_targets.h>

#include "kernels/base/text.h"
#include "kernels/fused/backend.h"
#include "kernels/fused/source/sources.h"
#include "tests/arm/neon_png.h"
#include "tests/kernels/jpeg/region_check.h"
#include "tests/kernels/random_chain_runner.h"

static_assert(!HWY_ARCH_ARM || HWY_TARGETS == HWY_NEON_WITHOUT_AES,
              "this test covers only NEON_WITHOUT_AES");

namespace dvpp {

fused::RowSourcePtr fused::MakeJpegSource(const RowSourceParams& /*request*/) {
  ThrowError("MakeJpegSource is unavailable: libjpeg is not linked");
}

fused::RowSourcePtr fused::MakePngSource(const RowSourceParams& /*params*/) {
  ThrowError("MakePngSource is unavailable: zlib-ng is not linked");
}

namespace {

void CheckChains(int64_t chain_count) {
  size_t step_count = 0;
  size_t fused_step_count = 0;
  for (int64_t seed = 0; seed < chain_count; ++seed) {
    RandomChainRunner runner = MakeMixedChainRunner(seed);
    std::string description;
    if (std::getline(std::cin, description, '\0') && description != runner.description())
      ThrowError("seed {} generated the chain\n{}\nbut the expected results are for\n{}", seed,
                 runner.description(), description);
    const size_t claimed_count = runner.CountClaimedSteps(fused::GetBackend());
    for (size_t step = 0; step < runner.size(); ++step) {
      const GuardedBuffer expected(runner.GetResultBytes(step), true);
      if (!std::cin.read(reinterpret_cast<char*>(expected.data()), runner.GetResultBytes(step)))
        ThrowError("the expected results end at seed {}, expected {} chains", seed, chain_count);
      if (step + 1 == claimed_count)
        runner.CheckSegment(fused::GetBackend(), claimed_count, expected.data());
    }
    step_count += runner.size();
    fused_step_count += claimed_count;
  }
  // The comparison alone would pass if the backend claimed nothing.
  if (fused_step_count <= step_count * 2 / 3)
    ThrowError("only {} of {} Steps were fused, expected more than {}", fused_step_count,
               step_count, step_count * 2 / 3);
  std::cout << StrFormat("NEON agrees with OpenCV on {} chains, with {} of {} Steps fused\n",
                         chain_count, fused_step_count, step_count);
}

void CheckJpegCases(int64_t case_count) {
  std::mt19937 random(1);
  for (int64_t i = 0; i < case_count; ++i) {
    size_t file_size = 0;
    codec::jpeg::ExpectedImage image;
    (std::cin >> file_size >> image.height >> image.width >> image.channel_count).ignore();
    std::string file(file_size, 0);
    image.pixels.resize(image.height * image.width * image.channel_count);
    std::cin.read(file.data(), std::ssize(file));
    if (!std::cin.read(reinterpret_cast<char*>(image.pixels.data()), std::ssize(image.pixels)))
      ThrowError("the expected results end at JPEG case {}, expected {} cases", i, case_count);
    codec::jpeg::CheckSimdDecoder(file, image, 2, random);
  }
  std::cout << StrFormat("NEON agrees with libjpeg-turbo on {} JPEG files\n", case_count);
}

}  // namespace
}  // namespace dvpp

int main(int argc, char** argv) try {
  if (argc != 2) dvpp::ThrowError("usage: write_expected CHAINS | neon_test CHAINS");
  dvpp::CheckPngKernels();
  dvpp::CheckChains(dvpp::ToInt(argv[1]));
  dvpp::CheckJpegCases(dvpp::ToInt(argv[1]) / 10);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
