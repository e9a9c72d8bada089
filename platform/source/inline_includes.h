// Replaces a source's includes by their text, and leaves all other directives
// to the compiler. #line directives keep each file's name and line numbers.
//
// A quoted include is looked for beside its includer, then in `folders`. One in
// angle brackets is replaced only if it is among `texts`. Those that aren't
// found stay, since they may be a compiler's own or lie in a false #if.
//
// The build runs this as a tool too, so it needs only the standard library.

#ifndef STREAM_EXECUTOR_PLATFORM_SOURCE_INLINE_INCLUDES_H_
#define STREAM_EXECUTOR_PLATFORM_SOURCE_INLINE_INCLUDES_H_

#include <span>
#include <string>
#include <string_view>

namespace stream_executor::inline v1::internal {

struct NamedText {
  std::string_view name;
  std::string_view text;
};

struct IncludeSearch {
  std::span<const NamedText> texts = {};  // These hide files of their names.
  std::span<const std::string> folders = {};
};

struct InlinedSource {
  std::string text;
  std::string error;  // Empty on success.
};

// `path` is where `text` came from, or empty if it has no folder.
InlinedSource InlineIncludes(std::string_view text, std::string_view path,
                             const IncludeSearch& search);
InlinedSource InlineIncludesOfFile(const std::string& path,
                                   const IncludeSearch& search);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_SOURCE_INLINE_INCLUDES_H_
