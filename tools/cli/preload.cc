// dvpp preload, and dvpp bench on a preload file.

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kernels/base/text.h"
#include "proto/value_info.h"
#include "tools/cli/commands.h"
#include "tools/cli/measure.h"
#include "tools/cli/noise.h"

namespace dvpp::cli {
namespace {

using Json = nlohmann::ordered_json;

TensorDesc ParseTensorDesc(const Json& tensor) {
  const std::vector<int64_t> sizes = tensor["shape"];
  return {.dtype = DTypeFromName(tensor["dtype"].get<std::string>()),
          .dims = {sizes.begin(), sizes.end()}};
}

std::string FormatTensors(const Json& tensors) {
  return Join(tensors, [](const Json& tensor) { return ToString(ParseTensorDesc(tensor)); });
}

std::string GetLabel(const Json& entry) {
  const std::string op = entry["op"];
  return entry["index"].is_null() ? op : StrFormat("{}[{}]", op, entry["index"].dump());
}

std::string FormatEntryStatus(const Json& entry) {
  if (!entry["error"].is_null()) return "failed  " + entry["error"].get<std::string>();
  return StrFormat("ok      {} -> {}", FormatTensors(entry["inputs"]),
                   FormatTensors(entry["outputs"]));
}

int ReportFailures(const Json& report) {
  if (report["failed"] == 0) return 0;
  ReportError(
      StrFormat("{} of {} entries failed", report["failed"].dump(), report["entries"].size()));
  return 1;
}

// Zeros are replaced with ones, to avoid an integer division by zero.
std::vector<Input> MakeInputs(const Json& entry) {
  std::vector<Input> inputs;
  for (const Json& tensor : entry["inputs"]) {
    proto::ValueInfo info;
    WriteValueInfo("", ParseTensorDesc(tensor), info);
    const TensorView& view = inputs.emplace_back(MakeNoise(info)).tensor.view();
    DispatchType(view.dtype, [&]<typename T>(T) {
      std::replace(view.as<T>(), view.as<T>() + view.size(), T{0}, T{1});
    });
  }
  return inputs;
}

Json MeasureVariant(const client::Preloaded& preloaded_file, const Json& entry, const Json& variant,
                    const std::vector<Input>& inputs) {
  // A setting that the file omits gets an arbitrary value.
  client::Options settings;
  Json varying_settings = Json::object();
  for (const auto& [name, value] : variant["settings"].items()) {
    settings.emplace_back(
        name,
        value.is_null() ? "1" : (value.is_string() ? value.get<std::string>() : value.dump()));
    const auto has_other_value = [&](const Json& other_variant) {
      return other_variant["settings"][name] != value;
    };
    if (std::ranges::any_of(entry["forms"], has_other_value)) varying_settings[name] = value;
  }
  const std::string op = entry["op"];
  const std::vector<DvppTensor> tensors = ToApiTensors(inputs);
  std::vector<Tensor> outputs;
  const Timing timing = TimeInterleavedCandidates(
      {[&] { preloaded_file.Run(op, tensors, settings, MakeAllocator(outputs)); }})[0];
  Json backends = Json::array();
  for (const auto& [backend, count] : variant["runs"].items()) backends.push_back(backend);
  return {{"op", op},
          {"index", entry["index"]},
          {"inputs", entry["inputs"]},
          {"settings", varying_settings},
          {"backends", backends},
          {"median_us", timing.median_us},
          {"min_us", timing.min_us}};
}

std::vector<std::string> ToRow(const Json& result) {
  const auto format_setting = [](const auto& item) {
    return StrFormat("{}={}", item.key(), item.value().template get<std::string>());
  };
  return {GetLabel(result),
          FormatTensors(result["inputs"]),
          Join(result["settings"].items(), format_setting),
          Join(result["backends"].get<std::vector<std::string>>()),
          StrFormat("{:.1f}", result["median_us"].get<double>()),
          StrFormat("{:.1f}", result["min_us"].get<double>())};
}

}  // namespace

int CheckPreloadFile(Arguments arguments, const Options& options) {
  if (arguments.size() != 1)
    ThrowError("preload got {} arguments, needs one FILE", arguments.size());
  const bool is_json = GetOutputFormat({"text", "json"}) == "json";
  const std::string text = CreateEngine(options).PreloadFile(arguments[0]).Explain();
  const Json report = Json::parse(text);
  std::vector<std::vector<std::string>> rows;
  for (const Json& entry : report["entries"])
    rows.push_back({GetLabel(entry), FormatEntryStatus(entry)});
  WriteStdout(is_json ? text : (rows.empty() ? "the file has no entries\n" : FormatTable(rows)));
  return ReportFailures(report);
}

bool IsPreloadFile(const std::string& path) {
  if (!ToLowerCase(path).ends_with(".json") || !std::filesystem::is_regular_file(path))
    return false;
  return nlohmann::json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false,
                               /*ignore_comments=*/true)
      .contains("Operations");
}

int BenchmarkPreloadFile(const std::string& path, const Options& options) {
  const bool is_json = GetOutputFormat({"text", "json"}) == "json";
  const client::Preloaded preloaded_file = CreateEngine(options).PreloadFile(path);
  const Json report = Json::parse(preloaded_file.Explain());
  Json results = Json::array();
  std::vector<std::vector<std::string>> rows = {
      {"entry", "inputs", "settings", "ran on", "median us", "min us"}};
  int status = 0;
  for (const Json& entry : report["entries"]) {
    try {
      if (!entry["error"].is_null()) ThrowError("{}", entry["error"].get<std::string>());
      const std::vector<Input> inputs = MakeInputs(entry);
      for (const Json& variant : entry["forms"]) {
        results.push_back(MeasureVariant(preloaded_file, entry, variant, inputs));
        rows.push_back(ToRow(results.back()));
      }
    } catch (const std::runtime_error& error) {
      ReportError(StrFormat("{}: {}", GetLabel(entry), error.what()));
      status = 1;
    }
  }
  WriteStdout(is_json ? results.dump(2) + "\n" : FormatTable(rows));
  return status;
}

}  // namespace dvpp::cli
