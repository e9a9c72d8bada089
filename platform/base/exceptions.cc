#include "stream_executor/platform/base/exceptions.h"

#include <cxxabi.h>

#include <exception>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {

absl::Status CallUser(std::string_view who,
                      absl::FunctionRef<absl::Status()> call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is being cancelled.
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat(who, " threw: ", error.what()));
  } catch (...) {
    return absl::InternalError(absl::StrCat(who, " threw an exception"));
  }
}

}  // namespace stream_executor::inline v1::internal
