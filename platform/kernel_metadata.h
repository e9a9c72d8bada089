// What a kernel takes and uses, as read from its binary and from the driver.

#ifndef STREAM_EXECUTOR_PLATFORM_KERNEL_METADATA_H_
#define STREAM_EXECUTOR_PLATFORM_KERNEL_METADATA_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "stream_executor/platform/launch_dimensions.h"

namespace stream_executor::inline v1 {

struct KernelMetadata {
  // The size of each parameter, unless the image has no signature.
  std::optional<std::vector<uint32_t>> parameter_sizes = {};

  uint64_t max_threads_per_block = 0;
  uint64_t static_shared_bytes = 0;
  // Set if the kernel was compiled for just one shape of block or cluster.
  std::optional<ThreadDim> required_threads = {};
  std::optional<ClusterDim> required_cluster = {};

  // Unset where the device doesn't tell.
  std::optional<uint32_t> registers_per_thread = {};
  std::optional<uint64_t> spill_bytes_per_thread = {};  // With the stack.
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_KERNEL_METADATA_H_
