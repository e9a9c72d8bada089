// Chooses among AMD code objects, and loads them as hipModule_ts.

#ifndef STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_MODULE_H_
#define STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_MODULE_H_

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "stream_executor/backends/gpu/joined_module.h"
#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/amdgpu.h"

namespace stream_executor::inline v1::rocm {

// MatchImage and LoadImage for one device. Thread-safe.
//
// Code objects come first, the nearest target first, and then source. Bundles
// are opened here, so every release of HIP takes the compressed ones.
class RocmLoader {
 public:
  using Loaded = gpu::Loaded;

  RocmLoader(const RocmDevice& device, images::AmdgpuTarget target)
      : device_(device), target_(std::move(target)) {}

  absl::StatusOr<std::vector<internal::ImagePart>> Match(
      const internal::Image& image) const;
  Loaded Load(const internal::Image& image, size_t part) const;

 private:
  internal::ImagePart MatchTarget(std::string_view target) const;
  // A unit is a bundle or a code object.
  absl::StatusOr<gpu::ImageParts> MatchUnit(std::string_view unit) const;
  Loaded LoadUnits(absl::Span<const std::string_view> units) const;
  Loaded LoadUnit(std::string_view unit, size_t part) const;
  Loaded LoadCodeObject(std::string_view code) const;

  const RocmDevice device_;
  const images::AmdgpuTarget target_;
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_BACKENDS_ROCM_ROCM_MODULE_H_
