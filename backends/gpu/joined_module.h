// One module for all the units of a library or a program. The driver loads a
// unit only when one of its kernels or globals is asked for.

#ifndef STREAM_EXECUTOR_BACKENDS_GPU_JOINED_MODULE_H_
#define STREAM_EXECUTOR_BACKENDS_GPU_JOINED_MODULE_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::gpu {

using Loaded = absl::StatusOr<std::unique_ptr<internal::ModuleInterface>>;
using ImageParts = std::vector<internal::ImagePart>;

// The index of the part that fits best. kFailedPrecondition says why none does.
absl::StatusOr<size_t> BestPart(const ImageParts& parts);

// The one part that stands for all `units`. It fits if any unit does, since a
// library may have some units for other devices only.
absl::StatusOr<internal::ImagePart> MatchUnits(
    absl::Span<const std::string_view> units,
    absl::FunctionRef<absl::StatusOr<ImageParts>(std::string_view)> match);

struct Unit {
  internal::ModuleInterface::Contents contents;
  std::function<Loaded()> load;
};

std::unique_ptr<internal::ModuleInterface> JoinModules(std::vector<Unit> units);

}  // namespace stream_executor::inline v1::gpu

#endif  // STREAM_EXECUTOR_BACKENDS_GPU_JOINED_MODULE_H_
