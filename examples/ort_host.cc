// A C++ host of ONNX Runtime, with the plugin as a provider. It runs the ImageNet graph on a frame.
//
//   ort_host imagenet.onnx

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace {

Ort::Session CreateSession(Ort::Env& env, const char* model) {
  env.RegisterExecutionProviderLibrary("dvpp", DVPP_PLUGIN_PATH);
  std::vector<Ort::ConstEpDevice> devices;
  for (const Ort::ConstEpDevice& device : env.GetEpDevices()) {
    if (std::string_view(device.EpName()) == "DvppExecutionProvider") devices.push_back(device);
  }
  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(env, devices, Ort::KeyValuePairs());
  // Omit this entry for a model that also contains a network.
  options.AddConfigEntry("session.disable_cpu_ep_fallback", "1");
  return {env, model, options};
}

void RunModel(const char* model) {
  Ort::Env env;
  Ort::Session session = CreateSession(env, model);

  constexpr std::array<int64_t, 3> kShape = {480, 640, 3};
  std::vector<uint8_t> frame(kShape[0] * kShape[1] * kShape[2]);
  for (size_t i = 0; i < frame.size(); i += 3) frame[i] = 255;  // Sets the red channel.
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  const Ort::Value image =
      Ort::Value::CreateTensor(memory, frame.data(), frame.size(), kShape.data(), kShape.size());

  const char* input = "image";
  const char* output = "pixels";
  const std::vector<Ort::Value> results =
      session.Run(Ort::RunOptions(), &input, &image, 1, &output, 1);
  const auto* pixels = results[0].GetTensorData<float>();
  const size_t plane_size = results[0].GetTensorTypeAndShapeInfo().GetElementCount() / 3;
  std::printf("red becomes %.3f %.3f %.3f\n", pixels[0], pixels[plane_size],
              pixels[2 * plane_size]);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: ort_host imagenet.onnx");
    RunModel(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
