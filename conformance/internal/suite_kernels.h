// The images of the suite's modules: built in, or from a plugin's folder.

#ifndef STREAM_EXECUTOR_CONFORMANCE_INTERNAL_SUITE_KERNELS_H_
#define STREAM_EXECUTOR_CONFORMANCE_INTERNAL_SUITE_KERNELS_H_

#include <array>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::conformance {

// Both are in the order of `enum Module`.
inline constexpr size_t kModuleCount = 3;
inline constexpr std::array<std::string_view, kModuleCount> kModuleNames = {
    "stateless", "small", "stateful"};
using SuiteKernels = std::array<MultiModuleLoaderSpec, kModuleCount>;

// The built-in images if `folder` is empty. All are in memory. The folder may
// lack the stateful module, whose spec then has no image.
absl::StatusOr<SuiteKernels> ReadSuiteKernels(const std::string& folder);

}  // namespace stream_executor::inline v1::conformance

#endif  // STREAM_EXECUTOR_CONFORMANCE_INTERNAL_SUITE_KERNELS_H_
