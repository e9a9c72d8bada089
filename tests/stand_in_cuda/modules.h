// The stand-in's modules and kernels. A kernel runs as its host twin: that of
// the same image, or else of an image with the same kernels.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_MODULES_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_MODULES_H_

#include "stream_executor/tests/stand_in_cuda/driver.h"
#include "stream_executor/tests/stand_in_cuda/graphs.h"

namespace stream_executor::inline v1::stand_in_cuda {

// Checks a launch as a real driver does, and copies its arguments.
CUresult MakeLaunch(const CUDA_KERNEL_NODE_PARAMS& launch, Step& step);

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_MODULES_H_
