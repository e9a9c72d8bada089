// Copies and fills, between every kind of memory in the address space.

#ifndef STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_TRANSFERS_H_
#define STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_TRANSFERS_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "stream_executor/backends/opencl/internal/address_space.h"
#include "stream_executor/backends/opencl/internal/device.h"

namespace stream_executor::inline v1::opencl {

// Whether `place` is the host's memory, or in the context of `device`.
bool IsWithinReach(const Device& device, const Place& place);

// Whether EnqueueCopy can do this copy on a queue of `device`.
bool CanEnqueueCopy(const Device& device, const Place& from, const Place& to);

// These queue commands, and don't flush.
absl::Status EnqueueCopy(const std::shared_ptr<Device>& device,
                         cl_command_queue queue, const Place& from,
                         const Place& to, uint64_t size);
absl::Status EnqueueFill(const std::shared_ptr<Device>& device,
                         cl_command_queue queue, const Place& to, uint64_t size,
                         FillPattern pattern);

// Does any copy, at once. Memory that has no region is taken to be `device`'s.
absl::Status CopyThroughHost(const std::shared_ptr<Device>& device,
                             const Place& from, const Place& to, uint64_t size);

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_BACKENDS_OPENCL_INTERNAL_TRANSFERS_H_
