#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <string_view>

#include "engine/graph/graph.h"

namespace dvpp {

// Parses like ParseFromString, whose default recursion limit allows only about 30 nested graphs.
inline bool ParseNested(std::string_view bytes, google::protobuf::MessageLite& message) {
  constexpr int kMessagesPerGraph = 4;
  if (bytes.size() > INT_MAX) return false;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(kMessagesPerGraph * kMaxNestingDepth);
  return message.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

}  // namespace dvpp
