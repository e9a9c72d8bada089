#include "stream_executor/platform/source/options.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {
namespace {

bool TakesJoinedValue(std::string_view option) {
  return option.starts_with("-D") || option.starts_with("-U") ||
         option.starts_with("-I");
}

// In a macro, `-1` and `-x` are arithmetic, and so is what follows an operator.
bool StartsOption(std::string_view text, char before) {
  if (TakesJoinedValue(text)) return true;
  if (text.size() < 2 || text[0] != '-' ||
      absl::StrContains("+*%&|^<?:,", before))
    return false;
  const std::string_view start = text.substr(0, 4);
  return text[1] == '-' || absl::StrContains("GOgw", text[1]) ||
         (absl::ascii_isalpha(text[1]) && start.size() == 4 &&
          !absl::StrContains(start, ' '));
}

// Where the first option of `text` ends, outside quotes and brackets.
size_t EndOfOption(std::string_view text) {
  char before = 0;
  int64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'') {
      // One that isn't closed is an apostrophe.
      if (const size_t close = text.find(c, i + 1); close != text.npos)
        i = close;
    } else if (c == '(' || c == ')') {
      depth += c == '(' ? 1 : -1;
    }
    if (!absl::ascii_isspace(c)) {
      before = c;
    } else if (depth <= 0 && StartsOption(text.substr(i + 1), before)) {
      return i;
    }
  }
  return text.size();
}

std::string_view Unquoted(std::string_view text) {
  return text.size() >= 2 && text.front() == text.back() &&
                 (text[0] == '"' || text[0] == '\'')
             ? text.substr(1, text.size() - 2)
             : text;
}

void AddOption(std::string_view option, std::vector<std::string>& words) {
  if (TakesJoinedValue(option)) {
    const std::string_view value = absl::StripAsciiWhitespace(option.substr(2));
    words.push_back(absl::StrCat(option.substr(0, 2),
                                 option[1] == 'I' ? Unquoted(value) : value));
    return;
  }
  // As in "-include my file.h", but not "--include-path=my folder".
  const size_t end = option.find_first_of("= \t\r\n");
  if (end == option.npos || option[end] == '=' || option[0] != '-') {
    words.emplace_back(option);
    return;
  }
  words.emplace_back(option.substr(0, end));
  words.emplace_back(Unquoted(absl::StripAsciiWhitespace(option.substr(end))));
}

bool IsBare(const std::vector<std::string>& words) {
  return !words.empty() && words.back().size() == 2 &&
         TakesJoinedValue(words.back());
}

absl::Status LacksValue(std::string_view option) {
  return absl::InvalidArgumentError(absl::StrCat(
      option, option == "-I" ? " needs a folder" : " needs a macro"));
}

bool NamesOneFolder(std::string_view option) {
  std::error_code unused;
  return option.starts_with("-I") &&
         std::filesystem::is_directory(option.substr(2), unused);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitCompilerOptions(
    absl::Span<const std::string> options) {
  std::vector<std::string> words;
  for (std::string text : options) {
    if (IsBare(words)) {
      const bool is_folder = words.back() == "-I";
      if (is_folder && text.empty()) text = ".";
      text.insert(0, words.back());
      words.pop_back();
      if (is_folder) {
        words.push_back(text);
        continue;
      }
    }
    if (NamesOneFolder(text) || text.starts_with(kInstantiateOption)) {
      words.push_back(text);
      continue;
    }
    for (std::string_view rest = absl::StripAsciiWhitespace(text);
         !rest.empty();) {
      const size_t end = EndOfOption(rest);
      if (IsBare(words)) return LacksValue(words.back());
      AddOption(absl::StripAsciiWhitespace(rest.substr(0, end)), words);
      rest = absl::StripAsciiWhitespace(rest.substr(end));
    }
  }
  if (IsBare(words)) return LacksValue(words.back());
  return words;
}

}  // namespace stream_executor::inline v1::internal
