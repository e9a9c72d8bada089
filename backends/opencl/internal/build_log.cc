#include "stream_executor/backends/opencl/internal/build_log.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace stream_executor::inline v1::opencl {
namespace {

// The file and line that the #line directives of `text` give to one of its
// lines.
std::string PlaceInSource(std::string_view text, int64_t wanted) {
  std::string_view file;
  int64_t number = 1;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (--wanted <= 0) break;
    ++number;
    if (!absl::ConsumePrefix(&line, "#line ")) continue;
    const std::pair<std::string_view, std::string_view> words =
        absl::StrSplit(line, absl::MaxSplits(" \"", 1));
    int given = 0;
    if (!absl::SimpleAtoi(words.first, &given)) continue;
    number = given;
    if (!words.second.empty())
      file = words.second.substr(0, words.second.rfind('"'));
  }
  return absl::StrCat(file, ":", number);
}

}  // namespace

std::string FollowLineDirectives(std::string_view log, std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(log, '\n');
  // NVIDIA's says this of every kernel.
  std::erase_if(lines, [](const std::string& line) {
    return absl::StrContains(line, "overriding noinline attribute");
  });
  for (std::string& line : lines) {
    const std::vector<std::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (int number = 0; parts.size() == 3 &&
                        (parts[0] == "input.cl" || parts[0] == "<kernel>") &&
                        absl::SimpleAtoi(parts[1], &number))
      line = absl::StrCat(PlaceInSource(text, number), ":", parts[2]);
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace stream_executor::inline v1::opencl
