// Which NVIDIA devices a cubin or PTX runs on, and which to prefer.
//
//   SE_ASSIGN_OR_RETURN(CudaTarget target, ParseCudaTarget("sm_90a"));
//   absl::Status fits = CheckPtxFits(target, {.major = 10, .minor = 0});
//   // "PTX sm_90a runs only on 9.0"

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_CUDA_TARGET_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_CUDA_TARGET_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace stream_executor::inline v1::images {

// What code was compiled for or, with no suffix, a device's compute capability.
struct CudaTarget {
  enum class Suffix : uint8_t {
    kNone,
    kFamily,        // sm_100f
    kArchitecture,  // sm_90a
  };

  // "sm_90a".
  std::string ToString() const;

  friend bool operator==(const CudaTarget&, const CudaTarget&) = default;

  int major = 0;
  int minor = 0;
  Suffix suffix = Suffix::kNone;
};

// Parses "sm_90", "sm_90a", "sm_100f" or "compute_80".
absl::StatusOr<CudaTarget> ParseCudaTarget(std::string_view text);

// OK if the code runs on `device`, else kFailedPrecondition with the reason.
absl::Status CheckCubinFits(CudaTarget code, CudaTarget device);
absl::Status CheckPtxFits(CudaTarget code, CudaTarget device);

// Ranks code that fits `device`, from 0 for the best: the later version first,
// then the more specific suffix.
int CudaTargetDistance(CudaTarget code, CudaTarget device);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_CUDA_TARGET_H_
