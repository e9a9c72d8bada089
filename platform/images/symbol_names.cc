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
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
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

// The usual other names of types. `int64_t` is `long` to nvcc and hipcc, and
// `long long` to their run-time compilers: `wide` says which.
std::string SpellOutAliases(std::string_view name, bool wide) {
  const std::pair<std::string_view, std::string_view> aliases[] = {
      {"int8_t", "signed char"},
      {"uint8_t", "unsigned char"},
      {"int16_t", "short"},
      {"uint16_t", "unsigned short"},
      {"int32_t", "int"},
      {"uint32_t", "unsigned"},
      {"int64_t", wide ? "long long" : "long"},
      {"uint64_t", wide ? "unsigned long long" : "unsigned long"},
      {"intptr_t", wide ? "long long" : "long"},
      {"uintptr_t", wide ? "unsigned long long" : "unsigned long"},
      {"size_t", "unsigned long"},
      {"ptrdiff_t", "long"},
      {"half", "__half"},
      {"half2", "__half2"},
      {"nv_bfloat16", "__nv_bfloat16"},
      {"nv_bfloat162", "__nv_bfloat162"}};
  std::string result;
  for (size_t i = 0; i < name.size();) {
    const size_t start = i;
    while (i < name.size() && IsWordCharacter(name[i])) ++i;
    if (i == start) ++i;
    const std::string_view word = name.substr(start, i - start);
    const auto* alias = std::ranges::find_if(
        aliases, [&](const auto& each) { return each.first == word; });
    if (alias != std::end(aliases) && result.ends_with("std::"))
      result.resize(result.size() - 5);
    result += alias == std::end(aliases) ? word : alias->second;
  }
  return result;
}

// The words of an integer's type, which may come in any order.
class IntegerWords {
 public:
  // False for any other word.
  bool Add(std::string_view word) {
    if (word == "signed" || word == "unsigned") {
      sign_ = word;
    } else if (word == "char" || word == "short" || word == "long") {
      size_ += word;
    } else if (word != "int") {
      return false;
    }
    any_ = true;
    return true;
  }

  // Gives them in one order, and forgets them.
  std::string Take() {
    if (!std::exchange(any_, false)) return "";
    if (sign_ == "signed" && size_ != "char") sign_ = {};
    return absl::StrCat(std::exchange(sign_, {}), std::exchange(size_, {}),
                        "int");
  }

 private:
  std::string_view sign_;
  std::string size_;
  bool any_ = false;
};

// One spelling for `const unsigned *` and `unsigned int const*`: no spaces, no
// suffix on a number, and `const` just before what ends its type.
std::string Canonical(std::string_view written, bool wide = false) {
  const std::string text = SpellOutAliases(written, wide);
  const std::string_view name = text;
  IntegerWords integer;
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
      } else if (!integer.Add(word) && !word.starts_with("__restrict")) {
        result += word;
      }
      continue;
    }
    const char c = name[i++];
    if (!absl::ascii_isspace(c)) result += integer.Take();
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

// With -rdc=true, nvcc puts "__nv_static_N_", N characters that stand for the
// file, and "_" before a static name.
std::string_view WithoutFileName(std::string_view name) {
  std::string_view rest = name;
  if (!absl::ConsumePrefix(&rest, "__nv_static_")) return name;
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(rest, absl::MaxSplits('_', 1));
  uint32_t length = 0;
  return absl::SimpleAtoi(parts.first, &length) &&
                 size_t{length} + 1 < parts.second.size()
             ? parts.second.substr(length + 1)
             : name;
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
  name = WithoutFileName(name);
  // Without this check a kernel called "f" would come back as "float".
  if (!name.starts_with("_Z")) return std::string(name);
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr),
      std::free);
  return demangled ? std::string(demangled.get()) : std::string(name);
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
  const std::string written = SourceName(absl::StripAsciiWhitespace(wanted));
  const auto [first, end] = by_spelling_.equal_range(
      Canonical(written, !by_spelling_.contains(Canonical(written))));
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
