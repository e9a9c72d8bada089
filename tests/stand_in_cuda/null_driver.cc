// A libcuda.so.1 that does nothing, as fast as it can. What a launch costs on
// it is our own share. Its one device is an sm_90 whose memory doesn't exist.

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string_view>

#include "stream_executor/tests/stand_in_cuda/device_attributes.h"

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

constexpr size_t kMemoryBytes = size_t{80} << 30;

std::atomic<uintptr_t> next_address = uintptr_t{1} << 40;
// Initial-exec, so that reading it is one instruction and not a call.
[[gnu::tls_model("initial-exec")]] thread_local CUcontext current = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local CUcontext previous = nullptr;

// These two ignore their further arguments, which the C calling convention
// allows.
CUresult Succeed() { return CUDA_SUCCESS; }

CUresult NewHandle(uintptr_t* handle) {
  *handle = next_address.fetch_add(256);
  return CUDA_SUCCESS;
}

CUresult Allocate(CUdeviceptr* address, size_t size) {
  if (size > kMemoryBytes) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = next_address.fetch_add((size + 255) / 256 * 256);
  return CUDA_SUCCESS;
}

template <typename T, T kValue>
CUresult Give(T* value) {
  *value = kValue;
  return CUDA_SUCCESS;
}

CUresult GetName(char* name, int size) {
  std::snprintf(name, size, "Null device");
  return CUDA_SUCCESS;
}

CUresult GetDeviceAttribute(int* value, CUdevice_attribute attribute) {
  *value = DeviceAttribute(attribute, 9, 0).value_or(0);
  return CUDA_SUCCESS;
}

CUresult GetFunctionAttribute(int* value, CUfunction_attribute attribute) {
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
               ? kMaxThreadsPerBlock
               : 0;
  return CUDA_SUCCESS;
}

CUresult GetCurrent(CUcontext* context) {
  *context = current;
  return CUDA_SUCCESS;
}

CUresult PushCurrent(CUcontext context) {
  previous = current;
  current = context;
  return CUDA_SUCCESS;
}

CUresult PopCurrent(CUcontext* context) {
  if (context != nullptr) *context = current;
  current = previous;
  return CUDA_SUCCESS;
}

CUresult CompleteLink(CUlinkState /*link*/, const void** output, size_t* size) {
  *output = "";
  *size = 1;
  return CUDA_SUCCESS;
}

CUresult GetStreamContext(CUstream /*stream*/, CUcontext* context) {
  return GetCurrent(context);
}

CUresult CallNow(CUstream /*stream*/, CUhostFn function, void* argument) {
  function(argument);
  return CUDA_SUCCESS;
}

CUresult Refuse() { return CUDA_ERROR_NOT_SUPPORTED; }

template <typename Function>
void* Any(Function* function) {
  return reinterpret_cast<void*>(function);
}

void* Find(std::string_view name) {
  const struct {
    std::string_view name;
    void* address;
  } functions[] = {{"cuDeviceGetCount", Any(Give<int, 1>)},
                   {"cuDeviceGet", Any(Give<int, 0>)},
                   {"cuDeviceTotalMem", Any(Give<size_t, kMemoryBytes>)},
                   {"cuDeviceGetName", Any(GetName)},
                   {"cuDeviceGetAttribute", Any(GetDeviceAttribute)},
                   {"cuDevicePrimaryCtxRetain", Any(Give<uintptr_t, 256>)},
                   {"cuCtxGetCurrent", Any(GetCurrent)},
                   {"cuCtxPushCurrent", Any(PushCurrent)},
                   {"cuCtxPopCurrent", Any(PopCurrent)},
                   {"cuMemAlloc", Any(Allocate)},
                   {"cuLinkComplete", Any(CompleteLink)},
                   {"cuModuleLoadData", Any(NewHandle)},
                   {"cuModuleLoadDataEx", Any(NewHandle)},
                   {"cuModuleGetFunction", Any(NewHandle)},
                   {"cuFuncGetAttribute", Any(GetFunctionAttribute)},
                   {"cuStreamCreateWithPriority", Any(NewHandle)},
                   {"cuStreamGetCtx", Any(GetStreamContext)},
                   {"cuLaunchHostFunc", Any(CallNow)},
                   {"cuEventCreate", Any(NewHandle)},
                   {"cuGraphCreate", Any(NewHandle)},
                   {"cuGraphAddKernelNode", Any(NewHandle)},
                   {"cuGraphInstantiateWithFlags", Any(NewHandle)},
                   // Their callers would read what they give.
                   {"cuMemHostAlloc", Any(Refuse)},
                   {"cuModuleGetGlobal", Any(Refuse)},
                   {"cuGraphAddNode", Any(Refuse)},
                   {"cuStreamBeginCapture", Any(Refuse)}};
  for (const auto& function : functions) {
    if (function.name == name) return function.address;
  }
  return Any(Succeed);
}

}  // namespace

extern "C" CUresult cuDriverGetVersion(int* version) {
  return Give<int, CUDA_VERSION>(version);
}

extern "C" CUresult cuGetProcAddress_v2(const char* name, void** address,
                                        int /*version*/, cuuint64_t /*flags*/,
                                        CUdriverProcAddressQueryResult* query) {
  *address = Find(name);
  if (query != nullptr) *query = CU_GET_PROC_ADDRESS_SUCCESS;
  return CUDA_SUCCESS;
}

}  // namespace stream_executor::inline v1::stand_in_cuda
