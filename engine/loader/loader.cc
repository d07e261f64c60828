#include "engine/loader/loader.h"

#include <filesystem>

#include "engine/import/ge/reader.h"
#include "engine/import/onnx/reader.h"
#include "engine/import/single_op/reader.h"
#include "engine/json/json.h"
#include "engine/recipe/recipe.h"
#include "kernels/base/file.h"
#include "kernels/base/text.h"

namespace dvpp {
namespace {

namespace fs = std::filesystem;
using json::Json;

Json ParseJsonFile(const fs::path& path) {
  const std::string text = ReadFile(path);
  return WithErrorContext([&] { return path.string(); },
                          [&] { return Json(json::AsObject(json::Parse(text))); });
}

bool IsRegularFile(const fs::path& path) {
  std::error_code ignored_error;
  return fs::is_regular_file(path, ignored_error);
}

// The search order is that of transformers.
fs::path FindConfigFile(const fs::path& directory) {
  fs::path processor_config = directory / "processor_config.json";
  if (IsRegularFile(processor_config) &&
      ParseJsonFile(processor_config).contains("image_processor")) {
    return processor_config;
  }
  for (const char* name : {"preprocessor_config.json", "config.json"}) {
    if (IsRegularFile(directory / name)) return directory / name;
  }
  ThrowError(ErrorCode::kIo, "{} is a directory with no preprocessor_config.json or config.json",
             directory.string());
}

// An object with the key "op" is a single-op entry outside an array, which the single-op file
// reader rejects.
bool IsRecipeOrConfig(std::string_view text) {
  const Json root = json::Parse(text);
  return root.is_object() && !root.contains("op");
}

}  // namespace

std::string ReadModelFile(const std::string& path) {
  std::error_code ignored_error;  // ReadFile reports an unreadable path.
  const fs::path file =
      fs::is_directory(path, ignored_error) ? FindConfigFile(path) : fs::path(path);
  const fs::path network_file = file.parent_path() / "config.json";
  if (file.filename() != "preprocessor_config.json" || !IsRegularFile(network_file))
    return ReadFile(file);
  Json config = ParseJsonFile(file);
  if (config.contains("image_processor_type") || config.contains("feature_extractor_type"))
    return config.dump();
  const Json network_config = ParseJsonFile(network_file);
  for (const char* key : {"image_processor_type", "model_type"}) {
    if (network_config.contains(key)) config[key] = network_config[key];
  }
  return config.dump();
}

proto::Graph ImportModel(std::string_view bytes, const ExternalDataReader& external_data) {
  if (auto graph = ReadOnnx(bytes, external_data)) return std::move(*graph);
  if (auto graph = ReadGeBinary(bytes, external_data)) return std::move(*graph);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string_view text =
      bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  if (Trim(text).find_first_of("[{/") == 0)
    return IsRecipeOrConfig(text) ? recipe::ToGraph(text) : ReadSingleOps(text);
  if (auto graph = ReadGeText(text, external_data)) return std::move(*graph);
  ThrowError("not a complete ONNX model, GE graph, or JSON file in UTF-8");
}

}  // namespace dvpp
