// The checks of case.h, and how they describe a failure.

#include <algorithm>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/session.h"

namespace stream_executor::inline v1::conformance {
namespace {

constexpr size_t kItemsShown = 16;

std::string Excerpt(std::string_view bytes, size_t from) {
  const std::string_view part = bytes.substr(from, 4 * kItemsShown);
  return absl::StrCat("\"", absl::CHexEscape(part),
                      from + part.size() < bytes.size() ? "\"..." : "\"");
}

template <typename T>
std::string Excerpt(const std::vector<T>& items, size_t from) {
  const absl::Span<const T> part =
      absl::MakeConstSpan(items).subspan(from, kItemsShown);
  return absl::StrCat("{", absl::StrJoin(part, ", "),
                      from + part.size() < items.size() ? ", ...}" : "}");
}

template <typename Sequence>
std::string Difference(const Sequence& actual, const Sequence& expected) {
  const size_t at = std::mismatch(actual.begin(), actual.end(),
                                  expected.begin(), expected.end())
                        .first -
                    actual.begin();
  const size_t from = at < kItemsShown ? 0 : at;
  return absl::StrFormat(
      "differs at index %d (%d items, expected %d); from index %d it is %s, "
      "expected %s",
      at, actual.size(), expected.size(), from, Excerpt(actual, from),
      Excerpt(expected, from));
}

}  // namespace

Check::Check(Case& t, const char* place) : t_(t), place_(place) {
  t.session_.last_check_.store(place, std::memory_order_relaxed);
}

void Check::Fail(const std::string& detail) const {
  t_.Fail(absl::StrCat(place_, "\n", detail));
}

void Check::Must(const absl::Status& status) const {
  if (!status.ok()) Fail("failed with " + status.ToString());
}

void Check::True(bool condition) const {
  if (!condition) Fail("is false");
}

void Check::Holds(const DeviceMemoryBase& memory,
                  std::initializer_list<int> expected) const {
  Equal(t_.Read(memory), Values(expected));
}

void Check::Error(const absl::Status& status, absl::StatusCode code,
                  std::initializer_list<std::string_view> words) const {
  if (status.code() != code) {
    Fail(absl::StrCat("gave ", status.ToString(), ", expected ",
                      absl::StatusCodeToString(code)));
  }
  if (status.message().empty()) Fail("gave the right code with no message");
  for (const std::string_view word : words) {
    if (!absl::StrContains(status.message(), word)) {
      Fail(absl::StrCat("gave ", status.ToString(), ", which doesn't mention '",
                        word, "'"));
    }
  }
}

void Check::Equal(std::string_view actual, std::string_view expected) const {
  if (actual != expected) Fail(Difference(actual, expected));
}

void Check::Equal(const Values& actual, const Values& expected) const {
  if (actual != expected) Fail(Difference(actual, expected));
}

void Check::Equal(const std::vector<int64_t>& actual,
                  const std::vector<int64_t>& expected) const {
  if (actual != expected) Fail(Difference(actual, expected));
}

void Check::Equal(const absl::Status& actual,
                  const absl::Status& expected) const {
  if (actual.code() != expected.code() ||
      actual.message() != expected.message()) {
    Fail(absl::StrCat("is ", actual.ToString(), ", expected ",
                      expected.ToString()));
  }
}

void Check::EqualNumbers(long double actual, long double expected) const {
  if (actual != expected)
    Fail(absl::StrFormat("is %.20g, expected %.20g", actual, expected));
}

}  // namespace stream_executor::inline v1::conformance
