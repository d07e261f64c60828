#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace dvpp {

enum class ErrorCode : uint8_t {
  kInvalid,      // The graph, an option or an input is invalid.
  kUnsupported,  // The graph is valid, but no enabled backend can run it.
  kLimit,        // One of the configurable Limits is exceeded.
  kIo,           // A file could not be read or written.
  kDevice,       // A call to CANN failed.
};

// The only exception type that the engine throws. Exported functions convert it to a status.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// This is defined out of line, so that users of this header compile fmt/base.h and not
// fmt/format.h.
std::string FormatArgs(fmt::string_view format, fmt::format_args args);

template <typename... Args>
std::string StrFormat(fmt::format_string<Args...> format, Args&&... args) {
  return FormatArgs(format.get(), fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void ThrowError(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, FormatArgs(format.get(), fmt::make_format_args(args...)));
}

template <typename... Args>
[[noreturn]] void ThrowError(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::kInvalid, FormatArgs(format.get(), fmt::make_format_args(args...)));
}

// Runs `body`, and prefixes the message of any Error that it throws with `get_context()`.
template <typename GetContext, typename Body>
// NOLINTNEXTLINE(misc-no-recursion): only if its caller recurses, which is checked there.
decltype(auto) WithErrorContext(const GetContext& get_context, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    ThrowError(error.code(), "{}: {}", get_context(), error.what());
  }
}

}  // namespace dvpp
