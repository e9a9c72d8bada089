#include "stream_executor/backends/cuda/cuda_executor.h"

#include <array>
#include <utility>

#include "absl/memory/memory.h"
#include "stream_executor/backends/cuda/cuda_event.h"
#include "stream_executor/backends/cuda/cuda_stream.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::cuda {
namespace {

absl::StatusOr<CUcontext> RetainPrimaryContext(const CudaApi& api,
                                               CUdevice device) {
  CUcontext context = nullptr;
  const absl::Status status =
      CallDriver(api, &CudaApi::DevicePrimaryCtxRetain, &context, device);
  if (status.ok()) return context;
  // For this cause, the driver gives CUDA_ERROR_UNKNOWN.
  int mode = CU_COMPUTEMODE_DEFAULT;
  api.DeviceGetAttribute.pointer(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
                                 device);
  if (mode != CU_COMPUTEMODE_PROHIBITED) return status;
  return absl::UnavailableError(
      "the device's compute mode is Prohibited; see nvidia-smi --compute-mode");
}

// 0 for memory that the driver doesn't know.
unsigned MemoryType(const CudaDevice& device, const void* address) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* value = &type;
  device.Try(&CudaApi::PointerGetAttributes, 1U, &attribute, &value,
             reinterpret_cast<CUdeviceptr>(address));
  return type;
}

}  // namespace

absl::StatusOr<std::unique_ptr<internal::StreamExecutorInterface>>
CudaExecutor::Create(const CudaApi& api, CUdevice handle,
                     DeviceDescription description) {
  SE_ASSIGN_OR_RETURN(const images::CudaTarget target,
                      images::ParseCudaTarget(description.target));
  SE_ASSIGN_OR_RETURN(const CUcontext context,
                      RetainPrimaryContext(api, handle));
  return absl::WrapUnique(new CudaExecutor(CudaDevice(api, context), handle,
                                           target, std::move(description)));
}

CudaExecutor::CudaExecutor(const CudaDevice& device, CUdevice handle,
                           images::CudaTarget target,
                           DeviceDescription description)
    : device_(device),
      handle_(handle),
      description_(std::move(description)),
      loader_(device, target, description_),
      own_kernels_(std::make_unique<OwnKernels>(device)) {}

CudaExecutor::~CudaExecutor() {
  own_kernels_.reset();  // They need the context.
  device_.api().DevicePrimaryCtxRelease.pointer(handle_);
}

absl::Span<const std::string_view> CudaExecutor::image_formats() const {
  static constexpr std::array kFormats = {
      image_format::kCubin,      image_format::kFatbin,
      image_format::kPtx,        image_format::kCudaLink,
      image_format::kCudaSource, image_format::kSource};
  return kFormats;
}

absl::StatusOr<std::vector<internal::ImagePart>> CudaExecutor::MatchImage(
    const internal::Image& image) {
  return loader_.Match(image);
}

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>>
CudaExecutor::LoadImage(const internal::Image& image, size_t part) {
  return loader_.Load(image, part);
}

absl::StatusOr<void*> CudaExecutor::Allocate(uint64_t size) {
  CUdeviceptr address = 0;
  SE_RETURN_IF_ERROR(device_.CallRelaxed(&CudaApi::MemAlloc, &address, size));
  return reinterpret_cast<void*>(address);
}

void CudaExecutor::Deallocate(void* address, uint64_t /*size*/) {
  device_.Release(&CudaApi::MemFree, reinterpret_cast<CUdeviceptr>(address));
}

absl::StatusOr<void*> CudaExecutor::AllocateHost(uint64_t size) {
  void* address = nullptr;
  SE_RETURN_IF_ERROR(device_.CallRelaxed(&CudaApi::MemHostAlloc, &address, size,
                                         CU_MEMHOSTALLOC_PORTABLE));
  return address;
}

void CudaExecutor::DeallocateHost(void* address, uint64_t /*size*/) {
  device_.Release(&CudaApi::MemFreeHost, address);
}

absl::StatusOr<MemoryUsage> CudaExecutor::GetMemoryUsage() {
  MemoryUsage usage;
  SE_RETURN_IF_ERROR(device_.CallRelaxed(
      &CudaApi::MemGetInfo, &usage.free_bytes, &usage.total_bytes));
  return usage;
}

bool CudaExecutor::IsPageable(const void* host) {
  return MemoryType(device_, host) == 0;
}

bool CudaExecutor::IsDeviceAddress(const void* address) {
  return MemoryType(device_, address) == CU_MEMORYTYPE_DEVICE;
}

absl::StatusOr<void*> CudaExecutor::AllocateManaged(uint64_t size) {
  CUdeviceptr address = 0;
  SE_RETURN_IF_ERROR(device_.CallRelaxed(&CudaApi::MemAllocManaged, &address,
                                         size, CU_MEM_ATTACH_GLOBAL));
  return reinterpret_cast<void*>(address);
}

void CudaExecutor::DeallocateManaged(void* address, uint64_t size) {
  Deallocate(address, size);
}

absl::StatusOr<void*> CudaExecutor::RegisterHost(void* host, uint64_t size) {
  SE_RETURN_IF_ERROR(device_.CallRelaxed(
      &CudaApi::MemHostRegister, host, size,
      CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
  CUdeviceptr address = 0;
  const absl::Status status = device_.CallRelaxed(
      &CudaApi::MemHostGetDevicePointer, &address, host, 0U);
  if (status.ok()) return reinterpret_cast<void*>(address);
  UnregisterHost(host, size);
  return status;
}

void CudaExecutor::UnregisterHost(void* host, uint64_t /*size*/) {
  device_.Release(&CudaApi::MemHostUnregister, host);
}

bool CudaExecutor::CanAccessPeer(internal::StreamExecutorInterface& peer) {
  const CUdevice other = static_cast<CudaExecutor&>(peer).handle_;
  if (other == handle_) return true;
  int can = 0;
  device_.api().DeviceCanAccessPeer.pointer(&can, handle_, other);
  return can != 0;
}

absl::Status CudaExecutor::EnablePeerAccess(
    internal::StreamExecutorInterface& peer) {
  const auto other = static_cast<CUcontext>(peer.native_handle());
  if (other == device_.context()) return absl::OkStatus();
  const CUresult result =
      device_.TryRelaxed(&CudaApi::CtxEnablePeerAccess, other, 0U);
  if (result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return absl::OkStatus();
  return device_.Check(&CudaApi::CtxEnablePeerAccess, result);
}

absl::StatusOr<std::unique_ptr<internal::StreamInterface>>
CudaExecutor::CreateStream(const StreamOptions& options) {
  SE_ASSIGN_OR_RETURN(CudaStream::OwnedHandle stream,
                      CudaStream::NewHandle(device_, options.priority));
  return std::make_unique<CudaStream>(std::move(stream));
}

absl::StatusOr<std::unique_ptr<internal::StreamInterface>>
CudaExecutor::WrapStream(void* native_stream) {
  return CudaStream::Wrap(device_, static_cast<CUstream>(native_stream));
}

absl::StatusOr<std::unique_ptr<internal::EventInterface>>
CudaExecutor::CreateEvent(bool timing) {
  return CudaEvent::Create(device_, timing);
}

absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
CudaExecutor::CreateCommandBuffer(const internal::CommandList& commands) {
  return CudaCommandBuffer::Create(device_, description().core_count,
                                   *own_kernels_, commands);
}

}  // namespace stream_executor::inline v1::cuda
