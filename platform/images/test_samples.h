// What the readers' tests share: the sample files, and checks on any reader.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_TEST_SAMPLES_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_TEST_SAMPLES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/images/symbol_names.h"

namespace stream_executor::inline v1::images {

// A file of this folder or, if `name` has a slash, of tests/plans.
inline std::string Sample(const std::string& name) {
  const std::string folder = absl::StrContains(name, '/')
                                 ? "tests/plans/"
                                 : "platform/images/testdata/";
  return internal::ReadFile(folder + name, kMaxImageBytes).value();
}

template <typename T>
void Store(std::string& bytes, size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof(value));
}

template <typename Info>
absl::StatusOr<const Info*> FindIn(const std::vector<Info>& infos,
                                   std::string_view wanted) {
  std::vector<std::string> names;
  names.reserve(infos.size());
  for (const Info& info : infos) names.push_back(info.name);
  const auto index = SymbolIndex(names, "symbol").Find(wanted);
  if (!index.ok()) return index.status();
  return &infos[*index];
}
inline auto FindKernel(const ImageInfo& image, std::string_view wanted) {
  return FindIn(image.kernels, wanted);
}
inline auto FindGlobal(const ImageInfo& image, std::string_view wanted) {
  return FindIn(image.globals, wanted);
}

using Sizes = std::vector<uint32_t>;

inline Sizes ParameterSizes(const ImageInfo& image, std::string_view kernel) {
  Sizes sizes;
  for (const auto& p : FindKernel(image, kernel).value()->parameters.value()) {
    sizes.push_back(p.size);
  }
  return sizes;
}

inline testing::AssertionResult Fails(
    const absl::Status& status, std::string_view part,
    absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  if (status.code() == code && absl::StrContains(status.message(), part)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

// Checks that `read` accepts `bytes` at an odd address, refuses them cut short,
// and refuses some changes of one byte without a crash. Each copy fills its own
// allocation, so that a sanitizer sees a read past the end.
inline void CheckSurvivesDamage(
    const std::string& bytes,
    const std::function<absl::Status(std::string_view)>& read) {
  const auto read_copy = [&](std::string_view view) {
    std::vector<char> copy(view.size() + 1);
    view.copy(copy.data() + 1, view.size());
    return read({copy.data() + 1, view.size()});
  };
  EXPECT_EQ(read_copy(bytes), absl::OkStatus());
  int refused = 0;
  std::string changed = bytes;
  for (size_t at = 0; at < bytes.size(); at += 1 + (at / 2048)) {
    ASSERT_FALSE(read_copy({bytes.data(), at}).ok()) << "cut at " << at;
    changed[at] = static_cast<char>(~bytes[at]);
    refused += read_copy(changed).ok() ? 0 : 1;
    changed[at] = bytes[at];
  }
  EXPECT_GT(refused, 0);
}

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_TEST_SAMPLES_H_
