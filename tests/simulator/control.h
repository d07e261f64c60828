// The test controls of the simulator. libdvpp_simulator.so exports these as plain C.
//
// The environment is read at first use:
//   DVPP_SIMULATOR_SOC      the chip's name (Ascend910B4); without DVPP, ops return 206001
//   DVPP_SIMULATOR_DEVICES  how many devices there are (1); with 0, selecting one returns 207004
//   DVPP_SIMULATOR_TRACE    1 prints each upload, download, op and synchronize on stderr
//
// A violation is a misuse that a real device would not detect, with undefined results. At exit,
// lines starting "[simulator] violation" and "[simulator] leak" on stderr cover the whole process.

#ifndef TESTS_SIMULATOR_CONTROL_H_
#define TESTS_SIMULATOR_CONTROL_H_

#include <cstdint>

extern "C" {

// `name` is one of these, or else the result is -1:
// - an API function, such as "acldvppResize": its call count, including failed calls;
// - "calls" (of every function but aclGetRecentErrMsg, which cannot fail), "uploads", "downloads",
//   "software_decodes" or "violations";
// - "live_buffers", "live_host_buffers", "live_tensors", "live_arrays", "live_executors",
//   "live_streams" or "live_contexts". Default streams and contexts are not counted.
int64_t DvppSimCount(const char* name);

// Zeroes the counters, but not the live object counts.
void DvppSimResetCounts(void);

// Makes call number `call_index` from now fail once (1 is the next, 0 disables). Code 0 selects a
// typical code for the function. The call has no effect, except that a destroy or free still
// releases its object, phase 2 still consumes its executor, and a synchronize drops its queue.
void DvppSimFailCall(int64_t call_index, int32_t code);

// Returns the function that DvppSimFailCall last failed, or null if that fault is still pending.
// Disabling the fault does not reset it.
const char* DvppSimFailedCall(void);

// Makes every call of `function` fail in the same way, until this is called with code 0.
void DvppSimFailNamed(const char* function, int32_t code);

}  // extern "C"

#endif  // TESTS_SIMULATOR_CONTROL_H_
