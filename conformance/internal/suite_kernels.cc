#include "stream_executor/conformance/internal/suite_kernels.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "stream_executor/conformance/kernels/small.h"
#include "stream_executor/conformance/kernels/stateful.h"
#include "stream_executor/conformance/kernels/stateless.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::conformance {

absl::StatusOr<SuiteKernels> ReadSuiteKernels(const std::string& folder) {
  if (folder.empty()) {
    return SuiteKernels{StatelessKernels(), SmallKernels(), StatefulKernels()};
  }

  std::error_code error;
  std::vector<std::filesystem::path> files;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    files.push_back(entry->path());
  }
  if (error) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "can't read the kernel folder '%s': %s", folder, error.message()));
  }
  std::sort(files.begin(), files.end());

  SuiteKernels specs;
  for (size_t module = 0; module < kModuleCount; ++module) {
    for (const std::filesystem::path& file : files) {
      const std::string extension = file.extension();
      if (file.stem() != kModuleNames[module] || extension.size() < 2 ||
          extension == ".cc")
        continue;
      absl::StatusOr<std::string> image =
          internal::ReadFile(file, images::kMaxImageBytes);
      // kNotFound would mean that the device is missing.
      if (!image.ok())
        return absl::InvalidArgumentError(image.status().message());
      specs[module].AddImageInMemory(extension.substr(1), *std::move(image));
    }
    if (specs[module].images().empty() && kModuleNames[module] != "stateful") {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the kernel folder '%s' has no %s.FORMAT: compile the suite's %s.cc "
          "for the device, and name the result for its format",
          folder, kModuleNames[module], kModuleNames[module]));
    }
  }
  return specs;
}

}  // namespace stream_executor::inline v1::conformance
