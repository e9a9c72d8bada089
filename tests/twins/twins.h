// Finds the host twin of a GPU image: the shared object built from the same
// portable source, which a test driver runs in the image's place.
//
//   SE_ASSIGN_OR_RETURN(std::vector<Twin> twins, ReadTwinsFromEnvironment());
//   if (const Twin* twin = FindTwin(twins, image)) Load(twin->host_object);
//
// se_portable_kernels writes the manifests, as NAME.twins. A test lists them in
// `data`, and sets STREAMEXEC_TWINS to their $(rootpath)s.

#ifndef STREAM_EXECUTOR_TESTS_TWINS_TWINS_H_
#define STREAM_EXECUTOR_TESTS_TWINS_TWINS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace stream_executor::inline v1::twins {

inline constexpr char kManifestsVariable[] = "STREAMEXEC_TWINS";

struct Twin {
  std::string image_path;
  std::string image;        // The file's bytes.
  std::string host_object;  // Likewise.
};

// Reads the manifests in a list parted by spaces or colons. A manifest's line
// has the paths of an image and of its host object. Relative paths start at
// `root`, or at the working directory if that is empty.
absl::StatusOr<std::vector<Twin>> ReadTwins(std::string_view manifests,
                                            std::string_view root = {});

// Reads the manifests that STREAMEXEC_TWINS lists, from a test's runfiles.
absl::StatusOr<std::vector<Twin>> ReadTwinsFromEnvironment();

// The twin of the image that `bytes` start with, or null. So a final NUL, or
// padding, makes no difference.
const Twin* FindTwin(absl::Span<const Twin> twins, std::string_view bytes);

}  // namespace stream_executor::inline v1::twins

#endif  // STREAM_EXECUTOR_TESTS_TWINS_TWINS_H_
