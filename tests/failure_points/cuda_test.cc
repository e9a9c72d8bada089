#include <cuda.h>
#include <gtest/gtest.h>

#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/tests/failure_points/failure_points.h"
#include "stream_executor/tests/failure_points/kernels.h"
#include "stream_executor/tests/stand_in_cuda/controls.h"

namespace stream_executor::inline v1::failure_points {
namespace {

using stand_in_cuda::Driver;

class CudaFailures final : public Failures {
 public:
  explicit CudaFailures(CUresult result) : result_(result) {}

  void Arm(int64_t skip) override { Driver().Fail("", result_, skip); }
  std::string Disarm() override {
    const char* function = Driver().StopFailing();
    return function == nullptr ? "" : function;
  }
  int64_t LiveObjects() override {
    return Driver().Live("") + Driver().ContextReferences();
  }

 private:
  CUresult result_;
};

void Try(CUresult result, const Options& options) {
  CudaFailures failures(result);
  TryEveryPoint(**PluginRegistry::Global().PlatformWithName("cuda"), failures,
                options);
}

// With only PTX, the compiler runs, and a failed load has nothing to fall to.
TEST(Cuda, SurvivesAnErrorAtEveryCall) {
  MultiModuleLoaderSpec ptx;
  for (const ImageSpec& image : Kernels().images()) {
    if (image.format == image_format::kPtx)
      ptx.AddImageInMemory(image.format, image.bytes);
  }
  Try(CUDA_ERROR_UNKNOWN, {.name = "unknown error", .kernels = &ptx});
}

TEST(Cuda, SurvivesRunningOutOfMemoryAtEveryCall) {
  Try(CUDA_ERROR_OUT_OF_MEMORY, {.name = "out of memory"});
}

TEST(Cuda, ReportsAFaultAtEveryCall) {
  Try(CUDA_ERROR_ILLEGAL_ADDRESS,
      {.name = "device fault", .sticky_cause = "CUDA_ERROR_ILLEGAL_ADDRESS"});
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
