#include "stream_executor/tests/fuzz/source_target.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "stream_executor/backends/opencl/internal/build_log.h"
#include "stream_executor/platform/source/inline_includes.h"
#include "stream_executor/platform/source/source_lines.h"
#include "stream_executor/tests/fuzz/require.h"

namespace stream_executor::inline v1::fuzz {
namespace {

constexpr std::array kFiles = {"k.cc", "a.h", "lib/b.h", "lib/c.h"};

// Small, so that a few lines reach it, and soon.
constexpr size_t kMaxBytes = 128 << 10;

// It only ever holds the regular files kFiles.
class Folder {
 public:
  Folder() {
    const char* parent = std::getenv("TEST_TMPDIR");
    path_ = parent ? parent : std::filesystem::temp_directory_path().string();
    path_ += "/streamexec-fuzz-XXXXXX";
    Require(mkdtemp(path_.data()) != nullptr, "a folder can be made");
    std::filesystem::create_directory(PathOf("lib"));
  }
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string PathOf(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

// Replaces each slash that could start an absolute name or follow "..", even
// across spliced lines. It doesn't rely on the parser that is under test.
std::string Confined(std::string_view input) {
  std::string text(input);
  char last = 0;
  char before_last = 0;
  for (char& c : text) {
    if (c == '\\' || c == '\r' || c == '\n') continue;
    if (c == '/' &&
        (last == '"' || last == '<' || (last == '.' && before_last == '.')))
      c = '_';
    before_last = last;
    last = c;
  }
  return text;
}

void RequireLinesCover(std::string_view text) {
  const char* next = text.data();
  size_t number = 1;
  for (const internal::SourceLine& line : internal::SplitSourceLines(text)) {
    number += std::ranges::count(line.text, '\n');
    Require(line.text.data() == next && line.next_number == number,
            "each line starts where the last one ended");
    next += line.text.size();
  }
  Require(next == text.data() + text.size(), "the lines cover the text");
}

}  // namespace

bool Source(std::string_view input) {
  RequireLinesCover(input);
  internal::NamesHeaders(input);

  static const Folder folder;
  std::vector<std::string> texts =
      absl::StrSplit(Confined(input), absl::MaxSplits('\f', kFiles.size() - 1));
  texts.resize(kFiles.size());
  for (size_t i = 0; i < kFiles.size(); ++i) {
    std::ofstream file(folder.PathOf(kFiles[i]), std::ios::binary);
    Require((file << texts[i]).flush().good(), "a file can be written");
  }

  const std::array<internal::NamedText, 1> named = {
      {{"named.h", "#pragma once\n#include <c.h>\n"}}};
  const std::array folders = {folder.PathOf("lib")};
  const internal::InlinedSource source = internal::InlineIncludesOfFile(
      folder.PathOf(kFiles[0]),
      {.texts = named, .folders = folders, .max_bytes = kMaxBytes});
  Require(source.text.empty() != source.error.empty(),
          "the result is a text or an error");
  Require(source.text.find('\0') == std::string::npos,
          "the result has no zero byte");
  Require(source.text.size() <= 4 * kMaxBytes, "the limit bounds the result");
  // The last file serves as a compiler's log too.
  opencl::FollowLineDirectives(texts.back(), source.text);
  return source.error.empty();
}

}  // namespace stream_executor::inline v1::fuzz
