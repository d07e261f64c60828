// Compiles only if kernels/ascend/acl.h agrees with CANN's own headers, wherever those are found.

#include <type_traits>

#include "kernels/ascend/acl.h"

#if __has_include(<acldvppop/acldvpp_op_api.h>)
#include <acl/acl.h>
#include <acldvppop/acldvpp_init.h>
#include <acldvppop/acldvpp_op_api.h>

namespace dvpp::acl {
namespace {

// An enum that is the size of an int is passed as one.
template <typename T>
using AbiType = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;

template <typename Result, typename... Parameters>
auto ToAbiType(Result (*)(Parameters...)) -> AbiType<Result> (*)(AbiType<Parameters>...);

#define CHECK_SAME_TYPE(declared_function, cann_function)                                         \
  static_assert(std::is_same_v<decltype(declared_function), decltype(ToAbiType(&cann_function))>, \
                #cann_function);
#define CHECK_CONSTANT(name, value) static_assert(static_cast<int>(name) == k##name, #name);
#define CHECK_FUNCTION(name, ...) CHECK_SAME_TYPE(Api::name, ::name)
#define CHECK_OP(name, ...)                                                        \
  CHECK_SAME_TYPE(Api::name.get_workspace_size, ::acldvpp##name##GetWorkspaceSize) \
  CHECK_SAME_TYPE(Api::name.enqueue, ::acldvpp##name)

DVPP_ACL_CONSTANTS(CHECK_CONSTANT)
DVPP_ACL_FUNCTIONS(CHECK_FUNCTION)
DVPP_ACL_OPS(CHECK_OP)

// ConvertColor::code goes to acldvppConvertColor as it is.
static_assert(COLOR_BGR2BGRA == 0 && COLOR_BGRA2BGR == 1 && COLOR_BGR2RGBA == 2 &&
              COLOR_RGBA2BGR == 3 && COLOR_BGR2RGB == 4 && COLOR_BGRA2RGBA == 5 &&
              COLOR_BGR2GRAY == 6 && COLOR_RGB2GRAY == 7 && COLOR_GRAY2BGR == 8 &&
              COLOR_GRAY2BGRA == 9 && COLOR_BGRA2GRAY == 10 && COLOR_RGBA2GRAY == 11);

}  // namespace
}  // namespace dvpp::acl
#endif
