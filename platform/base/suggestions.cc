#include "stream_executor/platform/base/suggestions.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr size_t kMaxListed = 8;
constexpr size_t kMaxCompared = 128;  // Characters; keeps suggestions linear.

// Edits from `a` to `b`, where swapping two neighbours is one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::array<std::vector<size_t>, 3> rows;
  rows.fill(std::vector<size_t>(b.size() + 1));
  std::iota(rows[0].begin(), rows[0].end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    std::vector<size_t>& row = rows[i % 3];
    const std::vector<size_t>& above = rows[(i - 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1,
                         above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], rows[(i - 2) % 3][j - 2] + 1);
      }
    }
  }
  return rows[a.size() % 3][b.size()];
}

}  // namespace

std::string QuotedList(absl::Span<const std::string_view> names,
                       std::string_view last_separator) {
  std::string list;
  const size_t shown = std::min(names.size(), kMaxListed);
  for (size_t i = 0; i < shown; ++i) {
    if (i > 0) list += i + 1 == names.size() ? last_separator : ", ";
    absl::StrAppend(&list, "'", names[i], "'");
  }
  if (shown < names.size()) {
    absl::StrAppend(&list, " and ", names.size() - shown, " more");
  }
  return list;
}

std::vector<std::string_view> NearestNames(
    std::string_view wanted, absl::Span<const std::string_view> names,
    size_t limit) {
  const std::string key = absl::AsciiStrToLower(wanted.substr(0, kMaxCompared));
  const size_t tolerance = std::max<size_t>(1, key.size() / 3);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (const std::string_view name : names) {
    const std::string other =
        absl::AsciiStrToLower(name.substr(0, kMaxCompared));
    const size_t distance = EditDistance(key, other);
    const bool part =
        std::min(key.size(), other.size()) >= 3 &&
        (absl::StrContains(other, key) || absl::StrContains(key, other));
    if (distance <= tolerance || part) near.emplace_back(distance, name);
  }
  std::ranges::sort(near);
  std::vector<std::string_view> nearest;
  for (const auto& [distance, name] : near) {
    if (nearest.size() == limit) break;
    nearest.emplace_back(name);
  }
  return nearest;
}

std::string SuggestNames(std::string_view wanted,
                         absl::Span<const std::string_view> names) {
  if (names.empty()) return "";
  const std::vector<std::string_view> nearest = NearestNames(wanted, names);
  if (!nearest.empty()) {
    return absl::StrCat("; did you mean ", QuotedList(nearest, " or "), "?");
  }
  return absl::StrCat(names.size() == 1 ? "; there is only " : "; there are ",
                      QuotedList(names, " and "));
}

}  // namespace stream_executor::inline v1::internal
