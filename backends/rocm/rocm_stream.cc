#include "stream_executor/backends/rocm/rocm_stream.h"

#include <array>
#include <cstdint>
#include <utility>

#include "stream_executor/backends/rocm/rocm_event.h"
#include "stream_executor/backends/rocm/rocm_kernel.h"
#include "stream_executor/platform/base/process_state.h"

namespace stream_executor::inline v1::rocm {
namespace {

// hipStreamLegacy, which only later releases know, and not in every call.
constexpr uintptr_t kLegacyStream = 1;

// HIP 5.2 fills without end if the memory lies strictly inside 8 aligned bytes.
// 5.7 doesn't.
bool FillWouldOverrun(const RocmApi& api, const DeviceMemoryBase& memory) {
  const uint64_t start = memory.address() % 8;
  return api.version < 5'07'00000 && start != 0 && start + memory.size() < 8;
}

struct HostCall {
  static void RunAndDelete(hipStream_t, hipError_t, void* self) {
    const std::unique_ptr<HostCall> call(static_cast<HostCall*>(self));
    call->function(call->argument);
  }

  void (*function)(void*);
  void* argument;
};

}  // namespace

absl::StatusOr<std::unique_ptr<internal::StreamInterface>> RocmStream::Wrap(
    const RocmDevice& device, hipStream_t stream) {
  if (stream == hipStreamPerThread) {
    return absl::InvalidArgumentError(
        "hipStreamPerThread can't be wrapped, since it is another stream on "
        "each thread; create a stream, or wrap the default stream");
  }
  if (reinterpret_cast<uintptr_t>(stream) == kLegacyStream) stream = nullptr;
  if (stream != nullptr &&
      device.api().StreamGetDeviceId.pointer(stream) != device.context())
    return absl::InvalidArgumentError("the stream to wrap isn't this device's");
  return std::make_unique<RocmStream>(device, stream);
}

absl::Status RocmStream::Launch(internal::KernelInterface& kernel,
                                const LaunchDimensions& dims, KernelArgs args) {
  const auto& rocm_kernel = static_cast<RocmKernel&>(kernel);
  const hipKernelNodeParams p = rocm_kernel.Parameters(dims, args);
  const auto launch = [&](auto function, auto... extra) {
    return device().Call(function, rocm_kernel.function(), p.gridDim.x,
                         p.gridDim.y, p.gridDim.z, p.blockDim.x, p.blockDim.y,
                         p.blockDim.z, p.sharedMemBytes, handle(),
                         p.kernelParams, extra...);
  };
  if (!dims.cooperative) [[likely]]
    return launch(&RocmApi::LaunchKernel, nullptr);
  // HIP 6 would run it at once, and leave it out of the graph.
  if (IsCapturing()) {
    return absl::FailedPreconditionError(
        "HIP can't capture a cooperative launch");
  }
  return launch(&RocmApi::LaunchCooperativeKernel);
}

// A copy with pageable memory may wait, and so counts as unsafe in a capture.
// HIP finds each address's kind: wrapped memory may be pinned or managed.
absl::Status RocmStream::CopyToDevice(const void* source,
                                      const DeviceMemoryBase& destination) {
  return device().CallRelaxed(&RocmApi::MemcpyAsync, destination.opaque(),
                              source, destination.size(), hipMemcpyDefault,
                              handle());
}

absl::Status RocmStream::CopyToHost(const DeviceMemoryBase& source,
                                    void* destination) {
  return device().CallRelaxed(&RocmApi::MemcpyAsync, destination,
                              source.opaque(), source.size(), hipMemcpyDefault,
                              handle());
}

absl::Status RocmStream::CopyOnDevice(const DeviceMemoryBase& source,
                                      const DeviceMemoryBase& destination) {
  return device().Call(&RocmApi::MemcpyAsync, destination.opaque(),
                       source.opaque(), source.size(), hipMemcpyDefault,
                       handle());
}

absl::Status RocmStream::Fill(const DeviceMemoryBase& memory,
                              FillPattern pattern) {
  if (FillWouldOverrun(device().api(), memory)) [[unlikely]] {
    std::array<uint8_t, 8> bytes = {};
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = pattern.value >> (8 * (i % pattern.size));
    return CopyToDevice(bytes.data(), memory);  // HIP 5 waits for this copy.
  }
  const size_t count = memory.size() / pattern.size;
  switch (pattern.size) {
    case 1:
      return device().Call(&RocmApi::MemsetD8Async, memory.opaque(),
                           static_cast<uint8_t>(pattern.value), count,
                           handle());
    case 2:
      return device().Call(&RocmApi::MemsetD16Async, memory.opaque(),
                           static_cast<uint16_t>(pattern.value), count,
                           handle());
    default:
      return device().Call(&RocmApi::MemsetD32Async, memory.opaque(),
                           static_cast<int>(pattern.value), count, handle());
  }
}

absl::Status RocmStream::Record(internal::EventInterface& event) {
  return static_cast<RocmEvent&>(event).RecordOn(handle());
}

absl::Status RocmStream::WaitFor(internal::EventInterface& event) {
  return static_cast<RocmEvent&>(event).HoldBack(device(), handle());
}

absl::Status RocmStream::CallHost(void (*function)(void*), void* argument) {
  if (device().api().LaunchHostFunc)
    return Stream::CallHost(function, argument);
  auto* call = new HostCall{function, argument};
  absl::Status status = device().Call(&RocmApi::StreamAddCallback, handle(),
                                      HostCall::RunAndDelete, call, 0U);
  if (!status.ok()) delete call;
  return status;
}

// Before HIP 6.2 an instance doesn't hold its graph's user objects, and nothing
// tells when it is destroyed. So its modules stay until the executor ends.
absl::Status RocmStream::RetainInCapture(std::shared_ptr<const void> object) {
  if (device().api().version >= 6'02'00000)
    return Stream::RetainInCapture(std::move(object));
  internal::Abandon(new std::shared_ptr<const void>(std::move(object)));
  return absl::OkStatus();
}

// hipStreamSynchronize is the last resort. In HIP 7.2 it can keep other threads
// from queuing work, and up to 6.0 it fails during any stream's global capture.
absl::Status RocmStream::Synchronize() {
  const auto event = RocmEvent::Create(device());
  if (event.ok() && Record(**event).ok()) return (*event)->Wait();
  return Stream::Synchronize();
}

}  // namespace stream_executor::inline v1::rocm
