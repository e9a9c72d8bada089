// Reads a SPIR-V module of OpenCL kernels. It checks the framing of the
// instructions, and not what they mean.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_SPIRV_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_SPIRV_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

// How an argument reaches an OpenCL kernel.
struct OpenClParameter {
  enum Kind : char {
    kValue = 'v',
    kPointer = 'p',  // To global memory.
    kConstant = 'c',
    kLocal = 'l',
  };

  Kind kind = kValue;
  uint32_t size = 0;  // As the host passes it; 0 if that isn't known.
  ParameterType type = {};

  friend bool operator==(const OpenClParameter&,
                         const OpenClParameter&) = default;
};

struct SpirvInfo {
  struct Kernel {
    std::string name;
    std::vector<OpenClParameter> parameters;
    std::optional<std::array<uint32_t, 3>> required_threads = {};
  };

  std::string version;  // "1.4"
  uint32_t address_bits = 0;
  std::vector<Kernel> kernels;
  bool stateful = false;  // It has a writable variable in global memory.
};

bool IsSpirv(std::string_view bytes);

// kInvalidArgument if it is damaged, or is a shader for Vulkan or OpenGL.
absl::StatusOr<SpirvInfo> ReadSpirv(std::string_view bytes);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_SPIRV_H_
