#include "stream_executor/platform/source/source_lines.h"

#include <algorithm>
#include <utility>

namespace stream_executor::inline v1::internal {
namespace {

constexpr std::string_view kSpaces = " \t\r\f\v";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordCharacter(char c) {
  return IsDigit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

// The size of the backslash and line break that `text` starts with, or 0.
size_t SpliceSize(std::string_view text) {
  return text.starts_with("\\\n") ? 2 : text.starts_with("\\\r\n") ? 3 : 0;
}

size_t SizeThrough(std::string_view text, std::string_view end, size_t from) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

// Up to the line's end, or through `quote` if that comes first.
size_t SizeInLine(std::string_view text, char quote) {
  size_t size = 1;
  while (size < text.size() && text[size] != '\n') {
    if (const size_t splice = SpliceSize(text.substr(size))) {
      size += splice;
    } else if (text[size] == quote) {
      return size + 1;
    } else {
      size += text[size] == '\\' && quote != '\n' ? 2 : 1;
    }
  }
  return std::min(size, text.size());
}

// A name, a number with its digit separators, or a raw string.
size_t WordSize(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && (IsWordCharacter(text[size]) ||
                                (text[size] == '\'' && IsDigit(text[0])))) {
    ++size;
  }
  const std::string_view word = text.substr(0, size);
  const bool raw = word == "R" || word == "LR" || word == "uR" ||
                   word == "UR" || word == "u8R";
  if (!raw || !text.substr(size).starts_with('"')) return size;
  const size_t open = text.find_first_of("(\n", size);
  if (open == std::string_view::npos || text[open] != '(') return size;
  std::string end = ")";
  end.append(text.substr(size + 1, open - size - 1)).push_back('"');
  return SizeThrough(text, end, open);
}

// Takes one line off `text`, and puts it in `code` without its comments.
std::string_view TakeLine(std::string_view& text, std::string& code) {
  const std::string_view start = text;
  code.clear();
  while (!text.empty() && text[0] != '\n') {
    size_t size = 1;
    if (const size_t splice = SpliceSize(text)) {
      size = splice;
    } else if (text.starts_with("//")) {
      size = SizeInLine(text, '\n');
    } else if (text.starts_with("/*")) {
      size = SizeThrough(text, "*/", 2);
      code += ' ';
    } else {
      if (text[0] == '"' || text[0] == '\'') size = SizeInLine(text, text[0]);
      if (IsWordCharacter(text[0])) size = WordSize(text);
      code += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  if (!text.empty()) text.remove_prefix(1);
  return start.substr(0, start.size() - text.size());
}

}  // namespace

std::vector<SourceLine> SplitSourceLines(std::string_view text) {
  std::vector<SourceLine> lines;
  std::string buffer;
  for (int number = 1; !text.empty();) {
    SourceLine line;
    line.text = TakeLine(text, buffer);
    number += static_cast<int>(std::ranges::count(line.text, '\n'));
    line.next_number = number;
    std::string_view code = Trimmed(buffer);
    line.blank = code.empty();
    if (code.starts_with('#')) {
      code = Trimmed(code.substr(1));
      const size_t size =
          std::ranges::find_if_not(code, IsWordCharacter) - code.begin();
      line.directive = code.substr(0, size);
      line.operand = Trimmed(code.substr(size));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace stream_executor::inline v1::internal
