// Cuts C or C++ text into lines as the preprocessor sees them: a comment, a raw
// string or a backslash carries a line on past a line break.

#ifndef STREAM_EXECUTOR_PLATFORM_SOURCE_SOURCE_LINES_H_
#define STREAM_EXECUTOR_PLATFORM_SOURCE_SOURCE_LINES_H_

#include <string>
#include <string_view>
#include <vector>

namespace stream_executor::inline v1::internal {

struct SourceLine {
  std::string_view text;  // As written, with its line breaks.
  int next_number = 0;    // Of the line that follows it.
  bool blank = false;     // It has only spaces and comments.
  // Of `#include "a.h"  // why`, these are `include` and `"a.h"`.
  std::string directive;
  std::string operand;
};

std::vector<SourceLine> SplitSourceLines(std::string_view text);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_SOURCE_SOURCE_LINES_H_
