#include "stream_executor/backends/gpu/device.h"

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::gpu {

absl::Status MissingFunction(const char* name) {
  return absl::UnimplementedError(
      absl::StrCat("this driver has no ", name, "; a newer one may"));
}

}  // namespace stream_executor::inline v1::gpu
