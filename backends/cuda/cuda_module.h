// Chooses among CUDA images, and loads them as CUmodules.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_MODULE_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_MODULE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/cuda/cuda_kernel.h"
#include "stream_executor/backends/cuda/cuda_linker.h"
#include "stream_executor/backends/gpu/joined_module.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/images/ptx.h"

namespace stream_executor::inline v1::cuda {

// MatchImage and LoadImage for one device. Thread-safe.
//
// Cubins come first, then PTX, LTO IR and source, and of each the nearest
// target. A load that asks for overlap takes PTX first, since only that can be
// rewritten.
class CudaLoader {
 public:
  using Loaded = gpu::Loaded;

  CudaLoader(const CudaDevice& device, images::CudaTarget target,
             const DeviceDescription& description)
      : device_(device),
        target_(target),
        kernel_options_{description.max_shared_bytes_per_block,
                        description.core_count} {}

  absl::StatusOr<std::vector<internal::ImagePart>> Match(
      const internal::Image& image) const;
  Loaded Load(const internal::Image& image, size_t part) const;

 private:
  internal::ImagePart MatchCubin(images::CudaTarget code) const;
  internal::ImagePart MatchPtx(images::CudaTarget code, bool overlap) const;
  absl::Status CheckPtxVersion(images::PtxVersion version) const;

  // A unit is a cubin, PTX or one fatbin.
  absl::StatusOr<gpu::ImageParts> MatchUnit(std::string_view unit,
                                            bool overlap) const;
  absl::StatusOr<LinkInput> BestCodeOf(std::string_view unit) const;

  Loaded LoadUnits(absl::Span<const std::string_view> units,
                   internal::Observers observers) const;
  Loaded LinkUnits(absl::Span<const std::string_view> units,
                   internal::Observers observers) const;
  Loaded LinkAndLoad(std::vector<LinkInput> inputs,
                     internal::Observers observers) const;
  // `code` is `image`, is in it, or was compiled from it.
  Loaded LoadCode(std::string_view code, const internal::Image& image) const;
  Loaded LoadCubin(std::string_view cubin, internal::Observers observers) const;
  Loaded LoadPtx(std::string_view bytes, const internal::Image& image) const;
  absl::StatusOr<OwnedModule> CompileAndLoad(
      std::string_view ptx, const internal::Image& image) const;
  absl::StatusOr<OwnedModule> LoadCompiled(std::string_view cubin) const;

  const CudaDevice device_;
  const images::CudaTarget target_;
  const CudaKernel::Options kernel_options_;
};

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_MODULE_H_
