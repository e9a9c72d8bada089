#include "stream_executor/platform/layers/trace/quoted.h"

#include "nlohmann/json.hpp"

namespace stream_executor::inline v1::internal::layers {

Quoted::Quoted(std::string_view text)
    : json_(nlohmann::json(text).dump(
          /*indent=*/-1, /*indent_char=*/' ', /*ensure_ascii=*/false,
          nlohmann::json::error_handler_t::replace)) {}

}  // namespace stream_executor::inline v1::internal::layers
