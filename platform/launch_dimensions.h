// The shape of a kernel launch.
//
//   LaunchDimensions dims = {.threads = ThreadDim(16, 16),
//                            .blocks = BlockDim(64, 64),
//                            .shared_bytes = 1024};

#ifndef STREAM_EXECUTOR_PLATFORM_LAUNCH_DIMENSIONS_H_
#define STREAM_EXECUTOR_PLATFORM_LAUNCH_DIMENSIONS_H_

#include <cstdint>

namespace stream_executor::inline v1 {

// Sizes are 64 bits wide, so that one too large for the device is an error and
// is never truncated.
template <typename Tag>
struct Dim3 {
  constexpr Dim3() = default;
  constexpr explicit Dim3(uint64_t x_size, uint64_t y_size = 1,
                          uint64_t z_size = 1)
      : x(x_size), y(y_size), z(z_size) {}

  constexpr uint64_t count() const { return x * y * z; }
  friend constexpr bool operator==(const Dim3&, const Dim3&) = default;

  uint64_t x = 1;
  uint64_t y = 1;
  uint64_t z = 1;
};

using ThreadDim = Dim3<struct ThreadsPerBlock>;
using BlockDim = Dim3<struct BlocksPerGrid>;
using ClusterDim = Dim3<struct BlocksPerCluster>;

struct LaunchDimensions {
  ThreadDim threads = {};
  BlockDim blocks = {};       // A launch of no blocks does nothing.
  uint64_t shared_bytes = 0;  // Dynamic shared memory for each block.
  ClusterDim cluster = {};    // Must divide `blocks`.
  bool cooperative = false;   // All blocks are resident at once.

  friend constexpr bool operator==(const LaunchDimensions&,
                                   const LaunchDimensions&) = default;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_LAUNCH_DIMENSIONS_H_
