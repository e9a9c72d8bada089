#include "stream_executor/runtime/internal/errors.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {

absl::Status Prefixed(std::string_view place, const absl::Status& error) {
  absl::Status result(error.code(), absl::StrCat(place, ": ", error.message()));
  error.ForEachPayload([&](std::string_view type, const absl::Cord& payload) {
    result.SetPayload(type, payload);
  });
  return result;
}

}  // namespace stream_executor::inline v1::internal
