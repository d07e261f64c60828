/* The C ABI of libdvpp_plugin.so. It is valid C99. docs/plugin.md is the guide.
 *
 * The library exports one function, DvppGetApi. Graphs, plans and the op list cross the boundary
 * as serialized messages of proto/dvpp.proto.
 *
 * A function that can fail returns NULL on success, and otherwise an error for the caller to
 * release. No function aborts or throws. Any of them may be called on several threads at once,
 * with the same engine and the same plan. */
#ifndef DVPP_PLUGIN_H
#define DVPP_PLUGIN_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add enumerators, and members at the end of DvppApi and DvppError. */
#define DVPP_API_VERSION 3

typedef struct DvppEngine DvppEngine;
typedef struct DvppPlan DvppPlan;
typedef struct DvppPreloaded DvppPreloaded;

typedef enum DvppErrorCode {
  DVPP_INVALID = 1,     /* The graph, an option or an input is invalid. */
  DVPP_UNSUPPORTED = 2, /* The request is valid, but no enabled backend can run it. */
  DVPP_LIMIT = 3,       /* A limit is exceeded, or an allocation failed. */
  DVPP_IO = 4,          /* A file could not be read. */
  DVPP_DEVICE = 5,      /* A call to CANN failed. The message has its code. */
  DVPP_INTERNAL = 6,
  DVPP_CANCELED = 7 /* A DvppIsCanceled callback returned nonzero (since version 3). */
} DvppErrorCode;

typedef struct DvppError {
  int32_t code; /* A DvppErrorCode. */
  const char* message;
  int64_t item_index; /* The index of the batch item that failed, or -1 (since version 3). */
} DvppError;

/* Bytes that the plugin has allocated. They are null-terminated, so text is a C string. */
typedef struct DvppBuffer {
  const char* data;
  size_t size;
} DvppBuffer;

typedef struct DvppOption {
  const char* name;
  const char* value;
} DvppOption;

/* The values are those of ONNX's TensorProto.DataType. */
typedef enum DvppDataType {
  DVPP_FLOAT32 = 1,
  DVPP_UINT8 = 2,
  DVPP_INT8 = 3,
  DVPP_UINT16 = 4,
  DVPP_INT16 = 5,
  DVPP_INT32 = 6,
  DVPP_INT64 = 7,
  DVPP_BOOL = 9,
  DVPP_FLOAT16 = 10,
  DVPP_FLOAT64 = 11,
  DVPP_UINT32 = 12,
  DVPP_UINT64 = 13,
  /* An input of rank 1 that holds the shape[0] bytes of an image file. The plugin decodes it and
   * converts it to that input's type and layout. */
  DVPP_IMAGE_FILE = 256,
  /* A sequence input of rank 1, whose `data` points to shape[0] DvppTensors. */
  DVPP_SEQUENCE = 257,
  /* An image file whose path is the shape[0] bytes, at rank 1 (since version 2). */
  DVPP_IMAGE_PATH = 258,
  /* Since version 3. A decoded image as uint8 [H, W, C], with any strides: gray (C is 1), RGB (3)
   * or RGBA with straight alpha (4). It is interpreted exactly as a file's pixels are. */
  DVPP_IMAGE_PIXELS = 259
} DvppDataType;

typedef struct DvppTensor {
  int32_t dtype; /* A DvppDataType. */
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* The signed element strides, or NULL for dense row-major data. */
  const void* data;       /* The elements, which need only the alignment of `dtype`. */
} DvppTensor;

/* Allocates one output, on the thread that called Run. `output` has no data yet. Returns
 * `bytes` of memory that is aligned for the type and overlaps no input, or NULL to fail the run.
 * The result is not used if `bytes` is zero. */
typedef void* (*DvppAllocate)(void* context, size_t index, const DvppTensor* output, size_t bytes);

typedef enum DvppFormat {
  DVPP_FORMAT_MESSAGE = 0, /* A serialized dvpp.proto.Plan. */
  DVPP_FORMAT_TEXT = 1,
  DVPP_FORMAT_JSON = 2,
  DVPP_FORMAT_DOT = 3
} DvppFormat;

/* How the results of a batch's items become its outputs. */
typedef enum DvppJoin {
  /* Keeps the results separate: output k of item i has the index i * (output count) + k. */
  DVPP_JOIN_APART = 0,
  /* Stacks results of one shape along a new first axis, or along their existing first axis if its
   * size is 1. Each item writes directly into its slice. */
  DVPP_JOIN_STACK = 1,
  /* Concatenates the results along their first axis, the only one in which they may differ. */
  DVPP_JOIN_CONCAT = 2,
  /* Concatenates the results, and zero-pads the end of each other axis to the largest size. */
  DVPP_JOIN_PAD = 3
} DvppJoin;

/* Since version 3. Polled on the thread that called RunBatchWithOptions, before each item that this
 * thread runs. After a nonzero result no further item starts, and the call fails with DVPP_CANCELED
 * once the running items have finished. */
typedef int32_t (*DvppIsCanceled)(void* context);

/* The options of RunBatchWithOptions (since version 3). */
typedef struct DvppBatchOptions {
  int32_t join;               /* A DvppJoin. */
  DvppIsCanceled is_canceled; /* The cancellation callback, or NULL. */
  void* cancellation_context; /* The argument of `is_canceled`. */
  /* If NULL, the first failing item fails the call. Otherwise an array with one element for each
   * item, which requires DVPP_JOIN_APART. Every item then runs, and a successful call sets each
   * element to NULL or to that item's error, for the caller to release. The message of such an
   * error omits the item index, and the outputs of that item are undefined. */
  DvppError** item_errors;
} DvppBatchOptions;

typedef struct DvppApi {
  DvppError* (*Initialize)(const DvppOption* options, size_t option_count, DvppEngine** engine);
  /* The engine's plans stay usable. */
  void (*Finalize)(DvppEngine* engine);

  /* Returns a dvpp.proto.OpList. */
  DvppError* (*ListOps)(const DvppEngine* engine, DvppBuffer** ops);

  /* These return a dvpp.proto.Graph for a model. External weight files require ImportFile. */
  DvppError* (*ImportFile)(const char* path, DvppBuffer** graph);
  DvppError* (*ImportBytes)(const void* model, size_t size, DvppBuffer** graph);

  /* Returns each node's verdict, backend and reason in a DvppFormat. The graph may contain
   * unsupported nodes. */
  DvppError* (*Check)(const DvppEngine* engine, const void* graph, size_t size, int32_t format,
                      DvppBuffer** report);

  DvppError* (*Compile)(const DvppEngine* engine, const void* graph, size_t size, DvppPlan** plan);
  /* Returns the report of Check for this machine, with each node's run count per backend. */
  DvppError* (*Explain)(const DvppPlan* plan, int32_t format, DvppBuffer** report);
  /* The inputs are in the graph's order. The plan stays usable after an error. */
  DvppError* (*Run)(const DvppPlan* plan, const DvppTensor* inputs, size_t input_count,
                    DvppAllocate allocate, void* context);

  /* Runs with dense inputs and outputs in the memory of the engine's Ascend device. `stream` is an
   * aclrtStream of the calling thread's current context, or NULL for one of the plugin's. The work
   * is ordered after what is queued on that stream, and is complete when this returns. */
  DvppError* (*RunOnDevice)(const DvppPlan* plan, const DvppTensor* inputs, size_t input_count,
                            DvppAllocate allocate, void* context, void* stream);

  /* These, and Finalize, accept NULL. */
  void (*ReleasePlan)(DvppPlan* plan);
  void (*ReleaseBuffer)(DvppBuffer* buffer);
  void (*ReleaseError)(DvppError* error);

  /* Version 2 added the following members. */

  /* Returns, as JSON, what a host without protobuf needs to feed a graph:
   * {"inputs": [{"name": "x", "dtype": "uint8", "sequence": false, "image_mode": "color"}],
   *  "outputs": ["y"]}
   * Version 3 adds image_mode, which is "color", "composite_alpha" or "labels". */
  DvppError* (*Describe)(const void* graph, size_t size, DvppBuffer** signature);

  /* Runs `item_count` consecutive sets of `input_count` inputs in parallel. `join` is a DvppJoin.
   * Any of the engine's threads may call `allocate`, one at a time. An error names the failing item
   * with the lowest index. */
  DvppError* (*RunBatch)(const DvppPlan* plan, const DvppTensor* inputs, size_t input_count,
                         size_t item_count, int32_t join, DvppAllocate allocate, void* context);

  /* For a model directory, a config or a recipe, these return the steps and the join mode as JSON:
   * {"recipe": {"steps": [...]}, "join": "stack" or "concat" or "pad"} */
  DvppError* (*ReadRecipeFile)(const char* path, DvppBuffer** recipe);
  DvppError* (*ReadRecipeBytes)(const void* config, size_t size, DvppBuffer** recipe);
  /* Returns an ONNX file for a recipe or a config. Unless `model_size` is zero, that is the ONNX
   * file `model` with the recipe prepended. */
  DvppError* (*ExportOnnx)(const void* recipe, size_t size, const void* model, size_t model_size,
                           DvppBuffer** onnx);

  /* These compile and warm up each entry of a Vision SDK preload file. An invalid entry does not
   * fail the call: ExplainPreloaded reports it. */
  DvppError* (*PreloadFile)(const DvppEngine* engine, const char* path, DvppPreloaded** preloaded);
  DvppError* (*PreloadBytes)(const DvppEngine* engine, const void* text, size_t size,
                             DvppPreloaded** preloaded);
  /* Returns each entry's outcome, as the JSON of docs/preload.md. */
  DvppError* (*ExplainPreloaded)(const DvppPreloaded* preloaded, DvppBuffer** report);
  /* Runs the entry of `op` that has the inputs' types and shapes. `settings` has the parameters
   * that the file omits, such as {"angle", "90"}. */
  DvppError* (*RunPreloaded)(const DvppPreloaded* preloaded, const char* op,
                             const DvppTensor* inputs, size_t input_count,
                             const DvppOption* settings, size_t setting_count,
                             DvppAllocate allocate, void* context);
  /* Accepts NULL. */
  void (*ReleasePreloaded)(DvppPreloaded* preloaded);

  /* Version 3 added the following members. */

  /* Runs a batch like RunBatch, with cancellation and per-item errors. */
  DvppError* (*RunBatchWithOptions)(const DvppPlan* plan, const DvppTensor* inputs,
                                    size_t input_count, size_t item_count,
                                    const DvppBatchOptions* options, DvppAllocate allocate,
                                    void* context);

  /* ReadRecipeFile and ReadRecipeBytes, with a JSON object whose members override the config's. If
   * the config's class does not accept some of them, the result lists them as "unused_keys". */
  DvppError* (*ReadRecipeFileWithOverrides)(const char* path, const char* overrides,
                                            DvppBuffer** recipe);
  DvppError* (*ReadRecipeBytesWithOverrides)(const void* config, size_t size, const char* overrides,
                                             DvppBuffer** recipe);
} DvppApi;

/* Pass DVPP_API_VERSION. Returns NULL if the library is older than that. */
const DvppApi* DvppGetApi(uint32_t version);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
