// Compiles a portable kernel with the system's C++ compiler. Thread-safe.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_HOST_COMPILER_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_HOST_COMPILER_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/source/compile.h"

namespace stream_executor::inline v1::host {

class HostCompiler {
 public:
  // The program that STREAMEXEC_CXX names, else c++, g++ or clang++ on the
  // PATH. kFailedPrecondition says what to install.
  static absl::StatusOr<HostCompiler> Find();

  // Passes `use` a shared object for this CPU, from the disk cache if it can.
  // kInvalidArgument has the compiler's log.
  absl::Status Compile(const internal::Image& source,
                       const DeviceDescription& device,
                       internal::UseOutput use) const;

 private:
  HostCompiler(std::string path, std::string version)
      : path_(std::move(path)), version_(std::move(version)) {}

  std::string path_;
  // The program's size and date, which tell an upgrade without starting it.
  std::string version_;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_HOST_COMPILER_H_
