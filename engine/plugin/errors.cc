#include "engine/plugin/errors.h"

#include <new>
#include <string>
#include <utility>

#include "engine/runtime/batch.h"
#include "kernels/base/error.h"

namespace dvpp {
namespace {

struct ErrorDescription {
  DvppErrorCode code;
  std::string message;
};

struct OwnedError : DvppError {
  OwnedError(DvppErrorCode error_code, std::string error_message, int64_t index)
      : DvppError{.code = error_code, .item_index = index},
        message_storage(std::move(error_message)) {
    message = message_storage.c_str();
  }
  std::string message_storage;
};

DvppError out_of_memory_error = {.code = DVPP_LIMIT, .message = "out of memory", .item_index = -1};

DvppErrorCode ToApiErrorCode(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalid: return DVPP_INVALID;
    case ErrorCode::kUnsupported: return DVPP_UNSUPPORTED;
    case ErrorCode::kLimit: return DVPP_LIMIT;
    case ErrorCode::kIo: return DVPP_IO;
    case ErrorCode::kDevice: return DVPP_DEVICE;
  }
  return DVPP_INTERNAL;
}

ErrorDescription DescribeException(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return {.code = ToApiErrorCode(error.code()), .message = error.what()};
  } catch (const BatchCanceled& error) {
    return {.code = DVPP_CANCELED, .message = error.what()};
  } catch (const std::bad_alloc&) {
    return {.code = DVPP_LIMIT, .message = out_of_memory_error.message};
  } catch (const std::exception& error) {
    return {.code = DVPP_INTERNAL, .message = error.what()};
  }
}

}  // namespace

DvppError* ToApiError(const std::exception_ptr& exception, int64_t item_index) noexcept {
  try {
    try {
      std::rethrow_exception(exception);
    } catch (const ItemError& error) {
      const auto [code, message] = DescribeException(error.cause);
      return new OwnedError(code, StrFormat("item {}: {}", error.index, message),
                            static_cast<int64_t>(error.index));
    } catch (...) {
      auto [code, message] = DescribeException(exception);
      return new OwnedError(code, std::move(message), item_index);
    }
  } catch (...) {
    return &out_of_memory_error;
  }
}

void ReleaseApiError(DvppError* error) {
  if (error != &out_of_memory_error) delete static_cast<OwnedError*>(error);
}

}  // namespace dvpp
