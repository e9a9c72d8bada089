// What the stand-in makes of the code that it is given.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_CODE_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_CODE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/tests/stand_in_cuda/driver.h"

namespace stream_executor::inline v1::stand_in_cuda {

// It borrows the caller's image.
// The backend adds it to the PTX that it rewrites. It has no twin.
inline constexpr char kBarrierKernel[] = "streamexec_barrier";

struct Code {
  uint32_t StaticSharedBytes(const std::string& kernel) const;
  // Whether a kernel's PTX waits for the kernels before it.
  bool WaitsByItself(const std::string& kernel) const;
  int Registers(const std::string& kernel) const;

  std::string_view bytes;  // PTX or a cubin.
  bool linked = false;
  images::ImageInfo info;
  std::string_view twin;  // A host module, or empty.
};

// Where a compile's errors go: a buffer of the caller's, or nowhere.
class ErrorLog {
 public:
  ErrorLog() = default;
  ErrorLog(unsigned count, const CUjit_option* options, void* const* values);

  void Write(const std::string& text) const;

 private:
  char* buffer_ = nullptr;
  size_t size_ = 0;
};

// Takes a cubin, PTX or the output of cuLinkComplete, for the current context.
CUresult ReadCode(const void* image, Code& code, const ErrorLog& log);

void AddTwin(std::string_view image, std::string_view host_object);

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_CODE_H_
