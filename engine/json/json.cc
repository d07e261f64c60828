#include "engine/json/json.h"

#include <algorithm>
#include <set>

#include "kernels/base/text.h"

namespace dvpp::json {

Json Parse(std::string_view text) {
  constexpr int kMaxDepth = 64;
  std::vector<std::set<std::string>> key_stack;
  const auto check_event = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > kMaxDepth)
      ThrowError(ErrorCode::kLimit, "the JSON nests deeper than {}", kMaxDepth);
    if (event == Json::parse_event_t::object_start) key_stack.emplace_back();
    if (event == Json::parse_event_t::object_end) key_stack.pop_back();
    if (event == Json::parse_event_t::key && !key_stack.back().insert(value).second) {
      ThrowError("the key '{}' appears twice in one object", value.get<std::string>());
    }
    return true;
  };
  try {
    return Json::parse(text, check_event, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    ThrowError("not valid UTF-8 JSON: {}", message.substr(message.find("] ") + 2));
  }
}

const Json& AsObject(const Json& value, std::span<const std::string_view> known_keys) {
  if (!value.is_object()) ThrowError("is a JSON {}, needs an object", value.type_name());
  for (const auto& [key, member] : value.items()) {
    if (!known_keys.empty() && !std::ranges::contains(known_keys, key)) {
      ThrowError("the key '{}' is unknown; the nearest is {}", key,
                 FindClosestName(key, {known_keys.begin(), known_keys.end()}));
    }
  }
  return value;
}

const Json& GetMember(const Json& object, std::string_view key) {
  if (!AsObject(object).contains(key)) ThrowError("needs the key {}", key);
  return object.at(key);
}

std::string AsToken(const Json& value) {
  if (value.is_structured() || value.is_null()) {
    ThrowError("is a JSON {}, needs a single value", value.type_name());
  }
  return value.is_string() ? std::string(Trim(value.get<std::string>())) : value.dump();
}

std::vector<std::string> AsTokens(const Json& value) {
  std::vector<std::string> tokens;
  if (value.is_array()) {
    std::ranges::transform(value, std::back_inserter(tokens), AsToken);
  } else {
    const std::string list = AsToken(value);
    for (const std::string_view token : Split(list, ',')) tokens.emplace_back(token);
  }
  return tokens;
}

}  // namespace dvpp::json
