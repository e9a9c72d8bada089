// Finds the devices of every OpenCL platform, and what each can do.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_DEVICE_LIST_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_DEVICE_LIST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/backends/opencl/opencl_driver.h"
#include "stream_executor/platform/device_description.h"

namespace stream_executor::inline v1::opencl {

// Of every address. An SVM allocation is padded by as much, to align it.
inline constexpr uint64_t kAlignment = 256;

struct DeviceInfo {
  Driver driver;
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  DeviceDescription description;
  // Names the device and its compiler, for the disk cache.
  std::string identity;

  int version = 0;  // 120 for OpenCL 1.2.
  uint32_t address_bits = 0;
  uint64_t sub_buffer_alignment = 0;  // In bytes.
  uint64_t max_constant_bytes = 0;    // Of a __constant parameter's buffer.
  bool has_compiler = false;
  std::string spirv_versions;  // "SPIR-V_1.0 SPIR-V_1.1"

  // Memory is shared virtual memory (SVM), and not buffers.
  bool svm = false;
  // Kernels run in this process's address space, so any pointer will do.
  bool shares_host_memory = false;
  // The driver runs work inside clFlush, and isn't thread-safe.
  bool serial = false;
  bool is_nvidia = false;
};

// The usable devices of OpenCL 1.2 and later, GPUs first. The list isn't empty,
// and lasts as long as the process. kUnavailable says why there are none.
absl::StatusOr<const std::vector<DeviceInfo>*> ListDevices();

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_DEVICE_LIST_H_
