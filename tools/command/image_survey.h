// Finds out what an image holds, and where it runs.

#ifndef STREAM_EXECUTOR_TOOLS_COMMAND_IMAGE_SURVEY_H_
#define STREAM_EXECUTOR_TOOLS_COMMAND_IMAGE_SURVEY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/formats.h"

namespace stream_executor::inline v1::tools {

struct ImageSurvey {
  struct Fit {
    std::string device = {};  // "cuda:0", or a platform that has no device.
    bool fits = false;
    std::string detail = {};  // The part that would run, or why none would.
  };

  std::string format = {};  // Its key in a plan.
  uint64_t bytes = 0;
  std::vector<images::PartInfo> parts = {};
  std::vector<Fit> fits = {};
};

// With no `format`, tells it from the bytes or else the file's ending. Opens
// every platform. Formats that need a compiler or a loader to be read are
// loaded on the first device that they fit.
absl::StatusOr<ImageSurvey> SurveyImage(
    const std::string& path, std::string_view format,
    absl::Span<const std::string> compiler_options);

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_COMMAND_IMAGE_SURVEY_H_
