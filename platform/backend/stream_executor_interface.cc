#include "stream_executor/platform/backend/stream_executor_interface.h"

#include "absl/log/log.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr std::string_view kFaultPayload = "streamexec/device_fault";

absl::Status NoCapture() {
  return absl::UnimplementedError("this device can't capture a stream");
}

}  // namespace

absl::Status DeviceFault(std::string_view message) {
  absl::Status status = absl::InternalError(message);
  status.SetPayload(kFaultPayload, absl::Cord());
  return status;
}

void WarnOfFailedRelease(const absl::Status& status) {
  // After a fault, or once the driver has shut down, the object is gone anyway.
  if (status.ok() || IsDeviceFault(status) || absl::IsUnavailable(status))
    return;
  LOG(WARNING) << "the driver didn't release something: " << status.message();
}

bool IsDeviceFault(const absl::Status& status) {
  return status.GetPayload(kFaultPayload).has_value();
}

std::string UuidText(const void* bytes) {
  const std::string hex =
      absl::BytesToHexString({static_cast<const char*>(bytes), 16});
  return absl::StrFormat("%.8s-%.4s-%.4s-%.4s-%s", hex, &hex[8], &hex[12],
                         &hex[16], &hex[20]);
}

std::string PciAddressText(unsigned domain, unsigned bus, unsigned device,
                           unsigned function) {
  return absl::StrFormat("%04x:%02x:%02x.%x", domain, bus, device, function);
}

absl::StatusOr<int> KernelInterface::MaxActiveBlocksPerCore(
    ThreadDim /*threads*/, uint64_t /*shared_bytes*/) {
  return absl::UnimplementedError("this device doesn't report occupancy");
}

absl::Status StreamInterface::BeginCapture() { return NoCapture(); }

absl::StatusOr<std::shared_ptr<CapturedWork>> StreamInterface::EndCapture() {
  return NoCapture();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides keep it.
absl::Status StreamInterface::RetainInCapture(
    std::shared_ptr<const void> /*object*/) {
  return NoCapture();
}

absl::StatusOr<MemoryUsage> StreamExecutorInterface::GetMemoryUsage() {
  return absl::UnimplementedError("this device doesn't report its free memory");
}

absl::StatusOr<void*> StreamExecutorInterface::AllocateManaged(
    uint64_t /*size*/) {
  return absl::UnimplementedError("this device has no managed memory");
}

absl::StatusOr<void*> StreamExecutorInterface::RegisterHost(void* /*host*/,
                                                            uint64_t /*size*/) {
  return absl::UnimplementedError("this device can't pin the caller's memory");
}

absl::StatusOr<std::unique_ptr<CommandBufferInterface>>
StreamExecutorInterface::CreateCommandBuffer(const CommandList& /*commands*/) {
  return absl::UnimplementedError(
      "this device has no command buffers of its own");
}

absl::StatusOr<TensorMap> StreamExecutorInterface::EncodeTensorMap(
    const DeviceMemoryBase& /*memory*/, const TensorLayout& /*layout*/) {
  return absl::UnimplementedError(absl::StrFormat(
      "tensor maps need a CUDA device of sm_90 or later, and '%s' is %s",
      description().name, description().target));
}

absl::StatusOr<std::unique_ptr<StreamInterface>>
StreamExecutorInterface::WrapStream(void* /*native_stream*/) {
  return absl::UnimplementedError("this device has no native streams to wrap");
}

}  // namespace stream_executor::inline v1::internal
