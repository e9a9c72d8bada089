// A CUevent.

#ifndef STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_EVENT_H_
#define STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_EVENT_H_

#include "stream_executor/backends/cuda/cuda_driver.h"
#include "stream_executor/backends/gpu/event.h"

namespace stream_executor::inline v1::cuda {

using CudaEvent = gpu::Event<CudaTraits>;

}  // namespace stream_executor::inline v1::cuda

#endif  // STREAM_EXECUTOR_BACKENDS_CUDA_CUDA_EVENT_H_
