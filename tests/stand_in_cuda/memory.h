// The stand-in's memory. Device addresses are the host's, so that a kernel's
// host twin can use them.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_MEMORY_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_MEMORY_H_

#include <cstdint>

#include "stream_executor/tests/stand_in_cuda/driver.h"

namespace stream_executor::inline v1::stand_in_cuda {

inline constexpr uint64_t kMemoryBytes = uint64_t{1} << 30;

// Addresses that the driver knows: an allocation, or a module's global.
struct Range {
  uint64_t size = 0;
  Context* context = nullptr;  // Null for pinned host memory.
  Object* allocation = nullptr;
};

void AddRange(CUdeviceptr address, const Range& range);
void RemoveRange(CUdeviceptr address);
// The range that holds all of these bytes, or null.
const Range* FindRange(CUdeviceptr address, uint64_t size = 1);
// For work that is about to use memory which existed when it was queued.
void CheckNotFreed(CUdeviceptr address, uint64_t size = 1);

// The device's side of these must lie within a range.
Work CopyWork(CUdeviceptr source, CUdeviceptr destination, uint64_t size);
Work FillWork(const CUDA_MEMSET_NODE_PARAMS& fill);

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_MEMORY_H_
