#include "stream_executor/backends/rocm/rocm_kernel.h"

#include "absl/memory/memory.h"
#include "stream_executor/backends/gpu/image_contents.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::rocm {

absl::StatusOr<std::unique_ptr<internal::KernelInterface>> RocmKernel::Create(
    const RocmDevice& device, hipModule_t module,
    const images::KernelInfo& info) {
  hipFunction_t function = nullptr;
  SE_RETURN_IF_ERROR(device.CallRelaxed(&RocmApi::ModuleGetFunction, &function,
                                        module, info.name.c_str()));
  auto kernel = absl::WrapUnique(new RocmKernel(device, function, info));
  SE_RETURN_IF_ERROR(kernel->ReadAttributes());
  return kernel;
}

RocmKernel::RocmKernel(const RocmDevice& device, hipFunction_t function,
                       const images::KernelInfo& info)
    : device_(device),
      function_(function),
      name_(info.name),
      metadata_(gpu::MetadataOf(info)) {}

absl::Status RocmKernel::ReadAttributes() {
  absl::Status status;
  const auto get = [&](hipFunction_attribute attribute) {
    int value = 0;
    status.Update(device_.CallRelaxed(&RocmApi::FuncGetAttribute, &value,
                                      attribute, function_));
    return static_cast<uint32_t>(value);
  };
  metadata_.max_threads_per_block =
      get(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  metadata_.static_shared_bytes = get(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  metadata_.registers_per_thread = get(HIP_FUNC_ATTRIBUTE_NUM_REGS);
  metadata_.spill_bytes_per_thread = get(HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  return status;
}

absl::StatusOr<int> RocmKernel::MaxActiveBlocksPerCore(ThreadDim threads,
                                                       uint64_t shared_bytes) {
  int blocks = 0;
  SE_RETURN_IF_ERROR(device_.CallRelaxed(
      &RocmApi::OccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function_,
      static_cast<int>(threads.count()), shared_bytes));
  return blocks;
}

}  // namespace stream_executor::inline v1::rocm
