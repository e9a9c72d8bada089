// The one table of the image formats that need no plugin. A new format takes a
// row in formats.cc, and a backend that lists its name.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_FORMATS_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_FORMATS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {

// One piece of code in an image. A container has several.
struct PartInfo {
  ImageInfo info = {};
  std::string note = {};
  std::string unread = {};  // Why `info` has only a format and a target.
};

struct Format {
  // Its key in a plan, and its name in a spec.
  std::string_view name;
  // Whether it is text that may include headers, and is compiled when loaded.
  bool is_source = false;
  // Null if nothing tells the format. `path` is empty for an image in memory.
  bool (*detect)(std::string_view bytes, std::string_view path) = nullptr;
  // Null if only a device can read the format.
  absl::StatusOr<std::vector<PartInfo>> (*read)(std::string_view bytes) =
      nullptr;
};

std::vector<std::string_view> FormatNames();

// Null for a plugin's format.
const Format* FindFormat(std::string_view name);

// kInvalidArgument if the image is of none of them.
absl::StatusOr<const Format*> DetectFormat(std::string_view bytes,
                                           std::string_view path);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_FORMATS_H_
