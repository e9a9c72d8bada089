#include "stream_executor/benchmarks/cuda/bare_driver.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"
#include "stream_executor/benchmarks/measure/measure.h"

namespace stream_executor::inline v1::measure {

void* DriverFunction(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* address = library == nullptr ? nullptr : dlsym(library, name);
  if (address == nullptr)
    Must(absl::NotFoundError(absl::StrCat("the driver has no ", name)));
  return address;
}

void MustSucceed(CUresult result, std::source_location where) {
  if (result != CUDA_SUCCESS)
    Fail(absl::InternalError(absl::StrCat("driver error ", result)), where);
}

}  // namespace stream_executor::inline v1::measure
