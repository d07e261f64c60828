/* The smallest host: loads the plugin, compiles a model, and runs it on an image file.
 *
 *   host path/to/libdvpp_plugin.so MODEL IMAGE */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dvpp_plugin.h"

static void ExitWithError(const char* message) {
  fprintf(stderr, "%s\n", message);
  _Exit(1);
}

static void ExitOnError(const DvppError* error) {
  if (error != NULL) ExitWithError(error->message);
}

/* This host keeps only the first output. */
static void* AllocateOutput(void* first_output, size_t index, const DvppTensor* output,
                            size_t bytes) {
  if (index > 0) return NULL;
  printf("output of shape");
  for (int32_t axis = 0; axis < output->rank; ++axis) printf(" %ld", (long)output->shape[axis]);
  printf("\n");
  return *(void**)first_output = malloc(bytes);
}

int main(int argc, char** argv) {
  if (argc != 4) ExitWithError("usage: host PLUGIN MODEL IMAGE");
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) ExitWithError("cannot load the plugin");
  const DvppApi* (*get_api)(uint32_t) = NULL;
  /* ISO C has no conversion from an object pointer to a function pointer. */
  const void* symbol = dlsym(library, "DvppGetApi");
  memcpy((void*)&get_api, (const void*)&symbol, sizeof(get_api));
  const DvppApi* api = get_api != NULL ? get_api(DVPP_API_VERSION) : NULL;
  if (api == NULL) ExitWithError("the plugin does not support DVPP_API_VERSION");

  const DvppOption options[] = {{"threads", "1"}};
  DvppEngine* engine = NULL;
  DvppBuffer* graph = NULL;
  DvppPlan* plan = NULL;
  ExitOnError(api->Initialize(options, 1, &engine));
  ExitOnError(api->ImportFile(argv[2], &graph));
  ExitOnError(api->Compile(engine, graph->data, graph->size, &plan));

  static char bytes[1 << 24];
  FILE* file = fopen(argv[3], "rb");
  if (file == NULL) ExitWithError("cannot open the image");
  const int64_t size = (int64_t)fread(bytes, 1, sizeof(bytes), file);
  fclose(file);
  const DvppTensor input = {.dtype = DVPP_IMAGE_FILE, .rank = 1, .shape = &size, .data = bytes};
  void* output = NULL;
  ExitOnError(api->Run(plan, &input, 1, AllocateOutput, (void*)&output));

  free(output);
  api->ReleasePlan(plan);
  api->ReleaseBuffer(graph);
  api->Finalize(engine);
  return 0;
}
