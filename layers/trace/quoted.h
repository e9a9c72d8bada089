// Text as a JSON string, with its quotes. Bytes that aren't UTF-8 are replaced.

#ifndef STREAM_EXECUTOR_LAYERS_TRACE_QUOTED_H_
#define STREAM_EXECUTOR_LAYERS_TRACE_QUOTED_H_

#include <string>
#include <string_view>

#include "stream_executor/platform/base/json.h"

namespace stream_executor::inline v1::internal::layers {

class Quoted {
 public:
  explicit Quoted(std::string_view text) : json_(Json(text).ToText()) {}
  const std::string& json() const { return json_; }

 private:
  std::string json_;
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_TRACE_QUOTED_H_
