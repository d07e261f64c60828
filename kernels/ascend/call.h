#pragma once

#include <functional>
#include <type_traits>

#include "kernels/ascend/run_context.h"
#include "kernels/ir/backend.h"

namespace dvpp::ascend {

// The acldvpp descriptor of one image. If `layout` is not an image layout, it describes an encoded
// file.
struct ImageDesc {
  DType dtype = DType::kUint8;
  Layout layout = Layout::kNd;
  Dim height;
  Dim width;
  Dim channels;
};

// The range of the floats that a call writes.
enum class ValueRange : uint8_t {
  kAsInput,  // The output is in [0, 1] if the input is.
  kUnit,     // The output is in [0, 1] for any input.
  kUnbounded,
};

// One acldvpp op with its arguments bound.
struct Call {
  ImageDesc input;
  ImageDesc output;
  std::function<void(RunContext& run, const aclTensor* input, aclTensor* output)> enqueue;
  // acldvpp specifies its color calls only for floats from 0 to 1; the graph's ops accept any
  // value.
  bool requires_unit_range = false;
  ValueRange output_range = ValueRange::kAsInput;
};

// Throws UnsupportedCallError if CANN lacks `op`, or if its GetWorkspaceSize rejects the arguments.
template <typename... Parameters, typename... Args>
void EnqueueOp(RunContext& run, const acl::Op<Parameters...>& op, const aclTensor* input,
               aclTensor* output, const Args&... args) {
  if (op.get_workspace_size == nullptr || op.enqueue == nullptr)
    throw UnsupportedCallError(StrFormat("this version of CANN has no {}", op.name));
  [[maybe_unused]] const auto convert_argument = [&]<typename To>(const auto& argument) {
    if constexpr (std::is_pointer_v<To>) {
      return run.CreateArray(argument);
    } else {
      return static_cast<To>(argument);
    }
  };
  const acl::Api& api = run.api();
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  const int status =
      op.get_workspace_size(input, convert_argument.template operator()<Parameters>(args)...,
                            output, &workspace_size, &executor);
  std::byte* workspace = nullptr;
  try {
    api.CheckStatus(StrFormat("{}GetWorkspaceSize", op.name).c_str(), status);
    workspace = run.GetWorkspace(static_cast<int64_t>(workspace_size));
  } catch (const Error& error) {
    if (status == acl::kACLDVPP_ERR_PARAM_INVALID || status == acl::kACLDVPP_ERR_API_NOT_SUPPORT)
      throw UnsupportedCallError(error.what());
    if (status == 0) api.aclDestroyAclOpExecutor(executor);  // Only enqueue frees the executor.
    throw;
  }
  run.MarkWorkPending();
  api.CheckStatus(op.name, op.enqueue(workspace, workspace_size, executor, run.stream()));
}

}  // namespace dvpp::ascend
