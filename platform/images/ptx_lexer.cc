#include "stream_executor/platform/images/ptx_lexer.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::images {
namespace {

bool ContinuesWord(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$';
}

}  // namespace

bool IsPtxNumber(std::string_view token) {
  return !token.empty() && absl::ascii_isdigit(token[0]);
}

bool IsPtxName(std::string_view token) {
  return !token.empty() && !IsPtxNumber(token) &&
         (ContinuesWord(token[0]) || token[0] == '%');
}

void PtxLexer::SkipSpaceAndComments() {
  while (position_ < text_.size()) {
    const std::string_view rest = text_.substr(position_);
    if (absl::ascii_isspace(rest[0])) {
      ++position_;
    } else if (rest.starts_with("//") || rest[0] == '#') {  // Or a line marker.
      position_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      position_ += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else {
      return;
    }
  }
}

size_t PtxLexer::TokenEnd() const {
  if (position_ == text_.size()) return position_;
  const char first = text_[position_];
  size_t end = position_ + 1;
  if (first == '"') {
    // ptxas has no escapes: a Windows path may end in a backslash.
    return std::min(text_.find_first_of("\"\n", end), text_.size() - 1) + 1;
  }
  if (!ContinuesWord(first) && first != '.' && first != '%') return end;
  while (end < text_.size()) {
    if (ContinuesWord(text_[end]) ||
        (text_[end] == '.' && absl::ascii_isdigit(first))) {
      ++end;
    } else if (first == '.' && text_.substr(end).starts_with("::")) {
      end += 2;
    } else {
      break;
    }
  }
  return end;
}

std::string_view PtxLexer::Take() {
  const std::string_view taken = token_;
  SkipSpaceAndComments();
  token_ = text_.substr(position_, TokenEnd() - position_);
  position_ += token_.size();
  return taken;
}

bool PtxLexer::Consume(std::string_view token) {
  if (token_ != token) return false;
  Take();
  return true;
}

absl::Status PtxLexer::Error(std::string_view message) const {
  const auto line = 1 + std::ranges::count(text_.substr(0, position_), '\n');
  return absl::InvalidArgumentError(
      absl::StrCat("PTX line ", line, ": ", message));
}

}  // namespace stream_executor::inline v1::images
