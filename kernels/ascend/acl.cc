#include "kernels/ascend/acl.h"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "kernels/base/text.h"

namespace dvpp::acl {

void Api::CheckStatus(const char* function, int status) const {
  if (status == 0) return;
  const char* message = aclGetRecentErrMsg();
  ThrowError(ErrorCode::kDevice, "{} failed with CANN error {}: {}", function, status,
             Trim(message != nullptr ? message : "no message"));
}

// NOLINTBEGIN(concurrency-mt-unsafe): glibc's getenv and dlerror are thread-safe.
Api LoadApi() {
  const char* toolkit_directory = std::getenv("ASCEND_HOME_PATH");
  if (toolkit_directory == nullptr || *toolkit_directory == '\0')
    ThrowError("no CANN toolkit: ASCEND_HOME_PATH is not set");
  // The libraries stay open, because they start threads. Huawei's sample force-links the first two.
  const auto open_library = [&](std::string_view name) {
    return dlopen(StrFormat("{}/lib64/lib{}.so", toolkit_directory, name).c_str(),
                  RTLD_NOW | RTLD_GLOBAL);
  };
  open_library("c_sec");
  open_library("dvpp_op_base");
  std::vector<void*> libraries;
  for (const std::string_view name : {"ascendcl", "nnopbase", "acl_dvpp_op"}) {
    if (libraries.emplace_back(open_library(name)) == nullptr)
      ThrowError("cannot load CANN: {}", dlerror());
  }
  const auto find_symbol = [&]<typename Function>(Function*& function, const char* name) {
    for (void* library : libraries) {
      if (function == nullptr) function = reinterpret_cast<Function*>(dlsym(library, name));
    }
    return function != nullptr;
  };

  Api api;
  const auto require_symbol = [&](auto& function, const char* name) {
    if (!find_symbol(function, name))
      ThrowError("the CANN toolkit at {} has no {}", toolkit_directory, name);
  };
#define DVPP_FUNCTION(name, ...) require_symbol(api.name, #name);
#define DVPP_OP(name, ...)                                                      \
  find_symbol(api.name.get_workspace_size, "acldvpp" #name "GetWorkspaceSize"); \
  find_symbol(api.name.enqueue, "acldvpp" #name);
  DVPP_ACL_FUNCTIONS(DVPP_FUNCTION)
  DVPP_ACL_OPS(DVPP_OP)
#undef DVPP_OP
#undef DVPP_FUNCTION
  return api;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace dvpp::acl
