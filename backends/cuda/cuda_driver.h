// The CUDA driver, opened at run time: its functions, and its traits for the
// templates of backends/gpu.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_DRIVER_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_DRIVER_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/backends/gpu/device.h"

// Every function that the backend calls, with the version of its typedef: asked
// for at a later one, some have other parameters. Those after 12.0 may be null.
#define SE_CUDA_FUNCTIONS(X)                         \
  X(Init, 2000)                                      \
  X(GetErrorName, 6000)                              \
  X(GetErrorString, 6000)                            \
  X(DeviceGet, 2000)                                 \
  X(DeviceGetCount, 2000)                            \
  X(DeviceGetName, 2000)                             \
  X(DeviceGetUuid, 11040)                            \
  X(DeviceGetAttribute, 2000)                        \
  X(DeviceTotalMem, 3020)                            \
  X(DeviceCanAccessPeer, 4000)                       \
  X(DevicePrimaryCtxRetain, 7000)                    \
  X(DevicePrimaryCtxRelease, 11000)                  \
  X(CtxGetCurrent, 4000)                             \
  X(CtxPushCurrent, 4000)                            \
  X(CtxPopCurrent, 4000)                             \
  X(CtxEnablePeerAccess, 4000)                       \
  X(CtxGetStreamPriorityRange, 5050)                 \
  X(ThreadExchangeStreamCaptureMode, 10010)          \
  X(MemAlloc, 3020)                                  \
  X(MemFree, 3020)                                   \
  X(MemHostAlloc, 2020)                              \
  X(MemFreeHost, 2000)                               \
  X(MemAllocManaged, 6000)                           \
  X(MemHostRegister, 6050)                           \
  X(MemHostUnregister, 4000)                         \
  X(MemHostGetDevicePointer, 3020)                   \
  X(MemGetInfo, 3020)                                \
  X(PointerGetAttributes, 7000)                      \
  X(MemcpyAsync, 4000)                               \
  X(MemcpyHtoDAsync, 3020)                           \
  X(MemcpyDtoHAsync, 3020)                           \
  X(MemsetD8Async, 3020)                             \
  X(MemsetD16Async, 3020)                            \
  X(MemsetD32Async, 3020)                            \
  X(StreamCreateWithPriority, 5050)                  \
  X(StreamDestroy, 4000)                             \
  X(StreamSynchronize, 2000)                         \
  X(StreamGetCtx, 9020)                              \
  X(StreamWaitEvent, 3020)                           \
  X(StreamIsCapturing, 10000)                        \
  X(StreamBeginCapture, 10010)                       \
  X(StreamEndCapture, 10000)                         \
  X(StreamGetCaptureInfo, 11030)                     \
  X(StreamUpdateCaptureDependencies, 11030)          \
  X(EventCreate, 2000)                               \
  X(EventDestroy, 4000)                              \
  X(EventRecord, 2000)                               \
  X(EventQuery, 2000)                                \
  X(EventSynchronize, 2000)                          \
  X(EventElapsedTime, 2000)                          \
  X(LinkCreate, 6050)                                \
  X(LinkAddData, 6050)                               \
  X(LinkComplete, 5050)                              \
  X(LinkDestroy, 5050)                               \
  X(ModuleLoadData, 2000)                            \
  X(ModuleLoadDataEx, 2010)                          \
  X(ModuleUnload, 2000)                              \
  X(ModuleGetFunction, 2000)                         \
  X(ModuleGetGlobal, 3020)                           \
  X(FuncGetAttribute, 2020)                          \
  X(FuncSetAttribute, 9000)                          \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(LaunchKernel, 4000)                              \
  X(LaunchKernelEx, 11060)                           \
  X(LaunchHostFunc, 10000)                           \
  X(GraphCreate, 10000)                              \
  X(GraphDestroy, 10000)                             \
  X(GraphDestroyNode, 10000)                         \
  X(GraphGetNodes, 10000)                            \
  X(GraphNodeGetType, 10000)                         \
  X(GraphAddKernelNode, 12000)                       \
  X(GraphAddMemcpyNode, 10000)                       \
  X(GraphAddMemsetNode, 10000)                       \
  X(GraphAddEmptyNode, 10000)                        \
  X(GraphAddChildGraphNode, 10000)                   \
  X(GraphKernelNodeSetAttribute, 11000)              \
  X(GraphInstantiateWithFlags, 11040)                \
  X(GraphExecDestroy, 10000)                         \
  X(GraphExecKernelNodeSetParams, 12000)             \
  X(GraphExecMemcpyNodeSetParams, 10020)             \
  X(GraphExecMemsetNodeSetParams, 10020)             \
  X(GraphExecChildGraphNodeSetParams, 11010)         \
  X(GraphLaunch, 10000)                              \
  X(GraphRetainUserObject, 11030)                    \
  X(UserObjectCreate, 11030)                         \
  X(UserObjectRelease, 11030)                        \
  X(TensorMapEncodeTiled, 12000)                     \
  X(GraphKernelNodeGetParams, 12000)                 \
  X(GraphMemcpyNodeGetParams, 10000)                 \
  X(GraphMemsetNodeGetParams, 10000)                 \
  X(GraphKernelNodeGetAttribute, 11000)              \
  X(GraphKernelNodeCopyAttributes, 11000)            \
  X(GraphGetEdges, 12030)                            \
  X(GraphAddNode, 12030)                             \
  X(GraphAddDependencies, 12030)                     \
  X(GraphConditionalHandleCreate, 12030)

namespace stream_executor::inline v1::cuda {

struct CudaApi {
#define SE_CUDA_MEMBER(name, version) \
  gpu::Function<PFN_cu##name##_v##version> name = {"cu" #name};
  SE_CUDA_FUNCTIONS(SE_CUDA_MEMBER)
#undef SE_CUDA_MEMBER

  // The later form of StreamGetCaptureInfo, which also gives the kinds of edge.
  gpu::Function<PFN_cuStreamGetCaptureInfo_v12030> StreamGetCaptureEdges = {
      "cuStreamGetCaptureInfo"};

  int version = 0;  // The newest CUDA that the driver supports: 12040.
};

// Opens libcuda.so.1, or the file that STREAMEXEC_CUDA_LIBRARY names, and
// initialises it. kUnavailable gives the cause and the cure. Only a success is
// remembered. Thread-safe.
absl::StatusOr<const CudaApi*> OpenCudaDriver();

// "12.4" for 12040.
std::string CudaVersionText(int version);

struct CudaTraits {
  using Api = CudaApi;
  using Result = CUresult;
  using Context = CUcontext;
  using Stream = CUstream;
  using Event = CUevent;
  using Graph = CUgraph;
  using GraphNode = CUgraphNode;
  using GraphExec = CUgraphExec;
  using UserObject = CUuserObject;
  using CaptureStatus = CUstreamCaptureStatus;
  using CaptureId = cuuint64_t;

  static constexpr Result kNotReady = CUDA_ERROR_NOT_READY;
  static constexpr Result kCaptureImplicit = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  static constexpr auto kRelaxedCapture = CU_STREAM_CAPTURE_MODE_RELAXED;
  static constexpr unsigned kNonBlockingStream = CU_STREAM_NON_BLOCKING;
  static constexpr unsigned kEventWithoutTiming = CU_EVENT_DISABLE_TIMING;
  static constexpr unsigned kSetCaptureDependencies =
      CU_STREAM_SET_CAPTURE_DEPENDENCIES;
  static constexpr unsigned kNoDestructorSync =
      CU_USER_OBJECT_NO_DESTRUCTOR_SYNC;
  static constexpr unsigned kMoveUserObject = CU_GRAPH_USER_OBJECT_MOVE;

  template <typename Call>
  static Result WhileCurrent(const Api& api, Context context, Call call) {
    CUcontext current = nullptr;
    if (api.CtxGetCurrent.pointer(&current) == CUDA_SUCCESS &&
        current == context)
      return call();
    Result result = api.CtxPushCurrent.pointer(context);
    if (result != CUDA_SUCCESS) return result;
    result = call();
    api.CtxPopCurrent.pointer(&current);
    return result;
  }

  static absl::Status GetCaptureInfo(const gpu::Device<CudaTraits>& device,
                                     Stream stream, CaptureStatus* status,
                                     CaptureId* id, Graph* graph,
                                     const GraphNode** last, size_t* count);

  // An error that ruins the context is a DeviceFault.
  static absl::Status Error(const Api& api, Result result,
                            const char* function);
};

using CudaDevice = gpu::Device<CudaTraits>;
using OwnedModule = gpu::Owned<CudaTraits, CUmodule, &CudaApi::ModuleUnload>;

// For a function that needs no context.
template <typename Pointer, typename... Args>
absl::Status CallDriver(const CudaApi& api,
                        gpu::Function<Pointer> CudaApi::* function,
                        Args... args) {
  const CUresult result = (api.*function).pointer(args...);
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  return CudaTraits::Error(api, result, (api.*function).name);
}

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_DRIVER_H_
