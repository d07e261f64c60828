// The libFuzzer targets, in one program: fuzz --target=NAME CORPUS. An Error is the expected
// response to invalid input. Any other exception is a finding, as is any sanitizer report.

#include <algorithm>
#include <array>
#include <functional>

#include "engine/export/onnx_export.h"
#include "engine/import/nesting.h"
#include "engine/loader/loader.h"
#include "engine/recipe/recipe.h"
#include "kernels/base/text.h"
#include "proto/ge_model.pb.h"
#include "proto/onnx_model.pb.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/jpeg_differential.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/png.h"

namespace dvpp::fuzz {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  bool (*mutate)(std::string& bytes, Random& random) = nullptr;
};

void FuzzModel(std::string_view bytes) { ExerciseGraph(ImportModel(bytes, ExternalDataReader())); }

void FuzzGraphMessage(std::string_view bytes) {
  if (proto::Graph message; ParseNested(bytes, message)) ExerciseGraph(message);
}

void FuzzRecipe(std::string_view text) {
  recipe::DescribeRecipe(text);
  ExerciseGraph(recipe::ToGraph(text));
  recipe::ExportOnnx(text, "");
}

template <typename Message>
bool MutateAs(std::string& bytes, Random& random) {
  return MutateMessage(Message(), bytes, random);
}

constexpr auto kTargets = std::to_array<Target>({
    {"op_info", [](std::string_view text) { ExerciseOpInfo(ParseOpInfo(text)); }, MutateJson},
    {"preload", ExercisePreload, MutateJson},
    {"single_op", FuzzModel, MutateJson},
    {"preprocessor", FuzzRecipe, MutateJson},
    {"onnx", FuzzModel, MutateAs<onnx::Model>},
    {"ge", FuzzModel, MutateAs<ge::Model>},
    {"graph", FuzzGraphMessage, MutateAs<proto::Graph>},
    {"image", ExerciseImage},
    {"png", ComparePngDecoders},
    {"jpeg", CompareJpegDecoders},
});

const Target* target = kTargets.end();

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(const int* argument_count,
                                                                   char*** arguments) {
  constexpr std::string_view kFlag = "--target=";
  for (const std::string_view argument : std::span(*arguments, *argument_count)) {
    if (argument.starts_with(kFlag))
      target = std::ranges::find(kTargets, argument.substr(kFlag.size()), &Target::name);
  }
  if (target == kTargets.end())
    ThrowError("missing or unknown {}NAME, expected one of {}", kFlag,
               Join(kTargets, std::mem_fn(&Target::name)));
  return 0;
}

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(const uint8_t* data,
                                                                     size_t size) {
  try {
    target->run({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

extern "C" [[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                                                         size_t max_size,
                                                                         unsigned seed) {
  Random random(seed);
  std::string bytes(data, data + size);
  if (target->mutate == nullptr || random() % 5 == 0 || !target->mutate(bytes, random) ||
      bytes.size() > max_size)
    return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(bytes, data);
  return bytes.size();
}

}  // namespace dvpp::fuzz
