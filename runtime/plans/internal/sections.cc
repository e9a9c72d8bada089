#include "stream_executor/runtime/plans/internal/sections.h"

#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/suggestions.h"
#include "stream_executor/runtime/plans/internal/numbers.h"

namespace stream_executor::inline v1::plans {

absl::StatusOr<uint32_t> Names::Find(std::string_view name) const {
  if (const auto found = indices_.find(name); found != indices_.end())
    return found->second;
  std::vector<std::string_view> names;
  names.reserve(indices_.size());
  for (const auto& [known, index] : indices_) names.push_back(known);
  return absl::InvalidArgumentError(
      absl::StrCat("the plan has no ", kind_, " named '", name, "'",
                   internal::SuggestNames(name, names)));
}

absl::StatusOr<uint32_t> Names::Find(JsonValue name) const {
  SE_ASSIGN_OR_RETURN(const std::string text, name.AsString());
  return name.Locate(Find(text));
}

std::string PlanDraft::Resolve(std::string_view path) const {
  if (path.starts_with('/')) return std::string(path);
  return absl::StrCat(plan.path.substr(0, plan.path.rfind('/') + 1), path);
}

absl::StatusOr<std::string> PlanDraft::ReadPath(JsonValue value) const {
  SE_ASSIGN_OR_RETURN(const std::string path, ReadCString(value));
  return Resolve(path);
}

absl::StatusOr<uint64_t> ReadSize(JsonValue value) {
  SE_ASSIGN_OR_RETURN(const std::string_view text, value.AsNumberText());
  return value.Locate(ParseSize(text));
}

absl::StatusOr<std::string> ReadCString(JsonValue value) {
  SE_ASSIGN_OR_RETURN(std::string text, value.AsString());
  if (text.empty()) return value.Error("it is empty");
  if (absl::StrContains(text, '\0')) return value.Error("it has a NUL in it");
  return text;
}

absl::StatusOr<Plan::NamedScalar> ReadTypedValue(JsonValue value) {
  SE_RETURN_IF_ERROR(value.CheckKeys(ScalarTypeNames()));
  SE_ASSIGN_OR_RETURN(const auto members, value.AsObject());
  if (members.size() != 1)
    return value.Error(R"(expected one type and its value, as in {"i32": 5})");
  const auto& [type, literal] = members[0];
  // A number may be quoted. Strict JSON has no other way to hold "inf" and
  // "nan", and some tools would round a 64-bit integer.
  std::string text;
  if (type == "hex" || literal.kind() == JsonValue::Kind::kString) {
    SE_ASSIGN_OR_RETURN(text, literal.AsString());
  } else {
    SE_ASSIGN_OR_RETURN(text, literal.AsNumberText());
  }
  SE_ASSIGN_OR_RETURN(ScalarValue parsed,
                      literal.Locate(ParseScalarValue(type, text)));
  return Plan::NamedScalar{"", type, std::move(parsed)};
}

}  // namespace stream_executor::inline v1::plans
