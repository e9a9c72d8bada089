// Compiles PTX and links relocatable code, with the driver. LTO IR needs
// nvJitLink instead. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_LINKER_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_LINKER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/platform/backend/observer.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/source/compile.h"

namespace stream_executor::inline v1::cuda {

struct LinkInput {
  enum Kind : uint8_t { kCubin, kPtx, kLtoFatbin, kArchive };

  Kind kind;
  std::string bytes;  // PTX is ASCII.
  std::string name;   // For the linker's messages.
};

// Gives a cubin for `target`, which is the device's, through the disk cache. It
// adds the toolkit's device runtime if that is needed. Links on several threads
// run at once, but compile PTX as relocatable code.
absl::Status Link(const CudaDevice& device, images::CudaTarget target,
                  std::vector<LinkInput> inputs, internal::Observers observers,
                  internal::UseOutput use);

// Compiles PTX as a whole program and loads it. The driver holds a lock of the
// context's meanwhile, and gives no cubin to cache.
absl::StatusOr<OwnedModule> LoadWholePtx(const CudaDevice& device,
                                         std::string_view ptx);

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_LINKER_H_
