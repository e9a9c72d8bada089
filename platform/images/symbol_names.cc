#include "stream_executor/platform/images/symbol_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "stream_executor/platform/base/suggestions.h"

namespace stream_executor::inline v1::images {
namespace {

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// `text` without its last bracketed group, if it ends in one.
std::string_view DropGroup(std::string_view text, char open, char close) {
  if (!text.ends_with(close)) return text;
  int depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    if (text[i] == close) ++depth;
    if (text[i] == open && --depth == 0) return text.substr(0, i);
  }
  return text;
}

// A demangled name as people write it. Only templates show a return type, and
// a kernel's is void.
std::string SourceName(std::string_view demangled) {
  absl::ConsumePrefix(&demangled, "void ");
  absl::ConsumePrefix(&demangled, "::");
  return absl::StrReplaceAll(demangled, {{"(anonymous namespace)::", ""}});
}

// One spelling for `const float *` and `float const*`: no spaces, no suffix on
// a number, and `const` just before what ends its type.
std::string Canonical(std::string_view name) {
  std::string result;
  std::vector<bool> const_pending = {false};  // For each open bracket.
  for (size_t i = 0; i < name.size();) {
    if (IsWordCharacter(name[i])) {
      const size_t start = i;
      while (i < name.size() && IsWordCharacter(name[i])) ++i;
      const std::string_view word = name.substr(start, i - start);
      if (word == "const") {
        const_pending.back() = true;
      } else if (absl::ascii_isdigit(word.front())) {
        result += word.substr(0, word.find_last_not_of("uUlL") + 1);
      } else if (!word.starts_with("__restrict")) {
        result += word;
      }
      continue;
    }
    const char c = name[i++];
    if (absl::StrContains("*&,>)", c) && const_pending.back()) {
      result += "const";
      const_pending.back() = false;
    }
    if (c == '<' || c == '(') const_pending.push_back(false);
    if ((c == '>' || c == ')') && const_pending.size() > 1) {
      const_pending.pop_back();
    }
    if (!absl::ascii_isspace(c)) result += c;
  }
  return absl::StrReplaceAll(result, {{"(void)", "()"}});
}

absl::Status NotFound(std::string_view wanted,
                      const std::vector<std::string>& source_names,
                      std::string_view kind) {
  // Parameters would swamp the comparison, unless they were asked for.
  const bool whole = absl::StrContains(wanted, '(');
  std::vector<std::string_view> names;
  names.reserve(source_names.size());
  for (const std::string_view name : source_names) {
    names.push_back(whole ? name : DropGroup(name, '(', ')'));
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return absl::NotFoundError(
      absl::StrCat("no ", kind, " named '", wanted, "'",
                   names.empty() ? "; there are none"
                                 : internal::SuggestNames(wanted, names)));
}

}  // namespace

std::string Demangle(std::string_view name) {
  std::string mangled(name);
  // Without this check a kernel called "f" would come back as "float".
  if (!name.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr),
      std::free);
  return demangled ? std::string(demangled.get()) : mangled;
}

SymbolIndex::SymbolIndex(absl::Span<const std::string> names,
                         std::string_view kind)
    : names_(names), kind_(kind), sorted_(names.size()) {
  std::iota(sorted_.begin(), sorted_.end(), size_t{0});
  std::ranges::sort(sorted_, {}, [&](size_t i) { return name(i); });
}

void SymbolIndex::IndexSourceNames() const {
  for (size_t i = 0; i < names_.size(); ++i) {
    source_names_.push_back(SourceName(Demangle(names_[i])));
    const std::string whole = Canonical(source_names_.back());
    const std::string_view function = DropGroup(whole, '(', ')');
    const std::string_view bare = DropGroup(function, '<', '>');
    by_spelling_.emplace(whole, i);
    if (function != whole) by_spelling_.emplace(function, i);
    if (bare != function) by_spelling_.emplace(bare, i);
  }
}

absl::StatusOr<size_t> SymbolIndex::Find(std::string_view wanted) const {
  const auto exact = std::ranges::lower_bound(
      sorted_, wanted, {}, [&](size_t i) { return name(i); });
  if (exact != sorted_.end() && name(*exact) == wanted) return *exact;

  absl::call_once(demangled_, [&] { IndexSourceNames(); });
  const auto [first, end] = by_spelling_.equal_range(
      Canonical(SourceName(absl::StripAsciiWhitespace(wanted))));
  if (first == end) return NotFound(wanted, source_names_, kind_);
  if (std::next(first) == end) return first->second;
  std::vector<std::string_view> candidates;
  for (auto match = first; match != end; ++match)
    candidates.push_back(source_names_[match->second]);
  return absl::InvalidArgumentError(
      absl::StrCat(kind_, " name '", wanted, "' is ambiguous: it may mean ",
                   internal::QuotedList(candidates, " or "),
                   ". Give one of those, or its mangled name"));
}

}  // namespace stream_executor::inline v1::images
