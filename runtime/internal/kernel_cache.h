// The kernels that the thunks of one Executable have asked for, while they are
// initialised on one executor. Thread-compatible.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_KERNEL_CACHE_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_KERNEL_CACHE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stream_executor/platform/kernel.h"

namespace stream_executor::inline v1::internal {

class KernelCache {
 public:
  using ByName =
      std::map<std::string, std::shared_ptr<const Kernel>, std::less<>>;

  explicit KernelCache(size_t modules) : modules_(modules) {}

  ByName& OfModule(uint32_t index) { return modules_[index]; }

 private:
  std::vector<ByName> modules_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_KERNEL_CACHE_H_
