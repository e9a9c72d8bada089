// The baseline: NVIDIA's driver, called directly.
//
//   CU(cuStreamSynchronize, stream);

#ifndef STREAM_EXECUTOR_BENCHMARKS_CUDA_BARE_DRIVER_H_
#define STREAM_EXECUTOR_BENCHMARKS_CUDA_BARE_DRIVER_H_

#include <cuda.h>

#include <source_location>
#include <string>

// Calls a function, under the name that cuda.h gives its newest version, and
// ends the program if it fails.
#define CU(function, ...) CU_NAMED_(function, __VA_ARGS__)
#define CU_NAMED_(function, ...)                               \
  ::stream_executor::measure::MustSucceed([] {                 \
    static void* const address =                               \
        ::stream_executor::measure::DriverFunction(#function); \
    return reinterpret_cast<decltype(&function)>(address);     \
  }()(__VA_ARGS__))

namespace stream_executor::inline v1::measure {

void* DriverFunction(const char* name);
void MustSucceed(CUresult result,
                 std::source_location where = std::source_location::current());

class BareStream {
 public:
  BareStream() { CU(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING); }
  BareStream(const BareStream&) = delete;
  ~BareStream() { CU(cuStreamDestroy, stream_); }

  CUstream get() const { return stream_; }
  void Wait() const { CU(cuStreamSynchronize, stream_); }

 private:
  CUstream stream_ = nullptr;
};

class BareModule {
 public:
  explicit BareModule(const std::string& image) {
    CU(cuModuleLoadData, &module_, image.c_str());
  }
  BareModule(const BareModule&) = delete;
  ~BareModule() { CU(cuModuleUnload, module_); }

  CUfunction Function(const std::string& name) const {
    CUfunction function = nullptr;
    CU(cuModuleGetFunction, &function, module_, name.c_str());
    return function;
  }

 private:
  CUmodule module_ = nullptr;
};

}  // namespace stream_executor::inline v1::measure

#endif  // STREAM_EXECUTOR_BENCHMARKS_CUDA_BARE_DRIVER_H_
