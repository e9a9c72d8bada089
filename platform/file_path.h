// A parameter that takes a path as any string, or as a std::filesystem::path.
// It borrows the text.

#ifndef STREAM_EXECUTOR_PLATFORM_FILE_PATH_H_
#define STREAM_EXECUTOR_PLATFORM_FILE_PATH_H_

#include <concepts>
#include <string_view>

namespace stream_executor::inline v1 {

// NOLINTBEGIN(google-explicit-constructor)
class FilePath {
 public:
  template <typename Text>
    requires std::convertible_to<const Text&, std::string_view>
  FilePath(const Text& text) : view_(text) {}
  template <typename Path>
    requires requires(const Path& path) { std::string_view(path.native()); }
  FilePath(const Path& path) : view_(path.native()) {}

  std::string_view view() const { return view_; }

 private:
  std::string_view view_;
};
// NOLINTEND(google-explicit-constructor)

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_FILE_PATH_H_
