/* A host that links the plugin, and runs the ImageNet graph on a frame in its own memory.
 *
 *   linked_host imagenet.onnx */

#include <dvpp_plugin.h>
#include <stdio.h>
#include <stdlib.h>

enum { kHeight = 480, kWidth = 640, kOutputSize = 224 };

static uint8_t frame[kHeight][kWidth][3];
static float pixels[3][kOutputSize][kOutputSize];

static void ExitOnError(const DvppError* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", error->message);
  _Exit(1);
}

static void* AllocateOutput(void* context, size_t index, const DvppTensor* output, size_t bytes) {
  return index == 0 && output->dtype == DVPP_FLOAT32 && bytes == sizeof(pixels) ? context : NULL;
}

int main(int argc, char** argv) {
  const DvppApi* api = DvppGetApi(DVPP_API_VERSION);
  if (argc != 2 || api == NULL) {
    fputs(api == NULL ? "the plugin is older than DVPP_API_VERSION\n"
                      : "usage: linked_host imagenet.onnx\n",
          stderr);
    return 1;
  }
  DvppEngine* engine = NULL;
  DvppBuffer* graph = NULL;
  DvppPlan* plan = NULL;
  ExitOnError(api->Initialize(NULL, 0, &engine));
  ExitOnError(api->ImportFile(argv[1], &graph));
  ExitOnError(api->Compile(engine, graph->data, graph->size, &plan));

  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) frame[y][x][0] = 255; /* Sets the red channel. */
  }
  const int64_t shape[] = {kHeight, kWidth, 3};
  const DvppTensor input = {.dtype = DVPP_UINT8, .rank = 3, .shape = shape, .data = frame};
  ExitOnError(api->Run(plan, &input, 1, AllocateOutput, pixels));
  printf("red becomes %.3f %.3f %.3f\n", pixels[0][0][0], pixels[1][0][0], pixels[2][0][0]);

  api->ReleasePlan(plan);
  api->ReleaseBuffer(graph);
  api->Finalize(engine);
  return 0;
}
