#include "stream_executor/tests/twins/twins.h"

#include <cstdlib>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::twins {
namespace {

absl::StatusOr<std::string> Read(std::string_view root, std::string_view path) {
  const std::string full = root.empty() || path.starts_with('/')
                               ? std::string(path)
                               : absl::StrCat(root, "/", path);
  absl::StatusOr<std::string> bytes =
      internal::ReadFile(full, images::kMaxImageBytes);
  if (!absl::IsNotFound(bytes.status())) return bytes;
  return absl::NotFoundError(absl::StrCat(
      bytes.status().message(), "; list its manifest in the test's data"));
}

}  // namespace

absl::StatusOr<std::vector<Twin>> ReadTwins(std::string_view manifests,
                                            std::string_view root) {
  std::vector<Twin> twins;
  for (const std::string_view manifest :
       absl::StrSplit(manifests, absl::ByAnyChar(" :"), absl::SkipEmpty())) {
    SE_ASSIGN_OR_RETURN(const std::string text, Read(root, manifest));
    for (const std::string_view line :
         absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      const std::vector<std::string_view> paths = absl::StrSplit(line, ' ');
      if (paths.size() != 2) {
        return absl::InvalidArgumentError(absl::StrCat(
            manifest, ": '", line, "' isn't an image and a host object"));
      }
      Twin twin;
      twin.image_path = paths[0];
      SE_ASSIGN_OR_RETURN(twin.image, Read(root, paths[0]));
      SE_ASSIGN_OR_RETURN(twin.host_object, Read(root, paths[1]));
      twins.push_back(std::move(twin));
    }
  }
  return twins;
}

absl::StatusOr<std::vector<Twin>> ReadTwinsFromEnvironment() {
  const char* manifests = std::getenv(kManifestsVariable);
  const char* runfiles = std::getenv("TEST_SRCDIR");
  const char* workspace = std::getenv("TEST_WORKSPACE");
  return ReadTwins(manifests == nullptr ? "" : manifests,
                   runfiles == nullptr || workspace == nullptr
                       ? ""
                       : absl::StrCat(runfiles, "/", workspace));
}

const Twin* FindTwin(absl::Span<const Twin> twins, std::string_view bytes) {
  const Twin* longest = nullptr;
  for (const Twin& twin : twins) {
    if (bytes.starts_with(twin.image) &&
        (longest == nullptr || twin.image.size() > longest->image.size())) {
      longest = &twin;
    }
  }
  return longest;
}

}  // namespace stream_executor::inline v1::twins
