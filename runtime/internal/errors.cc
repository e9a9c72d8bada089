#include "stream_executor/runtime/internal/errors.h"

#include <cxxabi.h>

#include <exception>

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

absl::Status CallUser(absl::FunctionRef<absl::Status()> call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is being cancelled.
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("it threw: ", error.what()));
  } catch (...) {
    return absl::InternalError("it threw an exception");
  }
}

}  // namespace stream_executor::inline v1::internal
