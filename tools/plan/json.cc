#include "stream_executor/tools/plan/json.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/internal/status_macros.h"
#include "stream_executor/tools/plan/numbers.h"
#include "stream_executor/tools/plan/unicode.h"
#include "stream_executor/tools/with_context.h"

namespace stream_executor::inline v1::tools {
namespace {

// The number or bare word that `text` starts with.
std::string_view Word(std::string_view text) {
  const auto end = std::ranges::find_if_not(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '+' || c == '.';
  });
  return {text.begin(), end};
}

// Takes a run of \uXXXX, since two of them may make one character.
bool TakeUnicodeEscapes(std::string_view& text, std::string& decoded) {
  std::u16string units;
  while (text.starts_with("\\u") && units.size() <= kMaxJsonTokenBytes) {
    uint16_t unit = 0;
    const std::string_view digits = text.substr(2, 4);
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, unit, 16).ptr - digits.data() != 4)
      return false;
    units += unit;
    text.remove_prefix(6);
  }
  return AppendUtf16(units, decoded);
}

// Takes a string, quotes and all. Returns what is wrong with it, or null.
const char* TakeString(std::string_view& text, std::string& decoded) {
  constexpr std::string_view kEscapes = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  text.remove_prefix(1);
  while (!absl::ConsumePrefix(&text, "\"")) {
    if (text.empty() || text[0] == '\n' || text[0] == '\r')
      return "a string isn't closed";
    if (text.starts_with("\\u")) {
      if (!TakeUnicodeEscapes(text, decoded))
        return "a \\u escape isn't a whole character";
    } else if (text[0] == '\\') {
      const size_t escape = kEscapes.find(text.size() > 1 ? text[1] : '\0');
      if (escape == std::string_view::npos)
        return "unknown escape; write a backslash as \\\\";
      decoded += kMeanings[escape];
      text.remove_prefix(2);
    } else if (static_cast<uint8_t>(text[0]) < ' ') {
      return "a control character in a string must be escaped";
    } else {
      decoded += text[0];
      text.remove_prefix(1);
    }
    if (decoded.size() > kMaxJsonTokenBytes)
      return "a string is longer than the limit of 1 MiB";
  }
  return nullptr;
}

size_t LineAt(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

}  // namespace

class JsonDocument::Parser {
 public:
  explicit Parser(JsonDocument& document)
      : document_(document), rest_(document.text_) {}

  absl::Status Parse() {
    SE_RETURN_IF_ERROR(ParseValue(0));
    SE_RETURN_IF_ERROR(SkipBlanks());
    return rest_.empty() ? absl::OkStatus() : Expected("the end of the file");
  }

 private:
  uint32_t offset() const { return document_.text_.size() - rest_.size(); }

  absl::Status Error(std::string_view message) const {
    const std::string_view before(document_.text_.data(), offset());
    return absl::InvalidArgumentError(absl::StrCat(
        document_.name_, ":", LineAt(before, before.size()), ":",
        before.size() - before.rfind('\n'), ": broken JSON: ", message));
  }

  absl::Status Expected(std::string_view what) const {
    if (rest_.empty())
      return Error(absl::StrCat("expected ", what, ", but the file ends"));
    const size_t size = std::clamp<size_t>(Word(rest_).size(), 1, 40);
    return Error(absl::StrCat("expected ", what, ", but found '",
                              rest_[0] == '"' || rest_[0] == '\''
                                  ? std::string(1, rest_[0])
                                  : absl::CHexEscape(rest_.substr(0, size)),
                              "'"));
  }

  absl::Status SkipBlanks() {
    while (true) {
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
      if (rest_.starts_with("//")) {
        rest_.remove_prefix(
            std::min(rest_.find_first_of("\r\n"), rest_.size()));
      } else if (rest_.starts_with("/*")) {
        const size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos)
          return Error("a comment isn't closed");
        rest_.remove_prefix(end + 2);
      } else {
        return absl::OkStatus();
      }
    }
  }

  absl::Status ParseValue(size_t depth) {
    SE_RETURN_IF_ERROR(SkipBlanks());
    const uint32_t index = document_.nodes_.size();
    // Until its end is known it holds all that follows, so places work.
    document_.nodes_.push_back({offset(), UINT32_MAX});
    if (rest_.starts_with('{') || rest_.starts_with('[')) {
      SE_RETURN_IF_ERROR(ParseContainer(index, depth + 1));
    } else if (rest_.starts_with('"')) {
      string_.clear();
      if (const char* problem = TakeString(rest_, string_))
        return Error(problem);
    } else {
      SE_RETURN_IF_ERROR(ParseWord());
    }
    document_.nodes_[index].end = document_.nodes_.size();
    return absl::OkStatus();
  }

  absl::Status ParseWord() {
    constexpr std::string_view kWords[] = {"null", "true",     "false",
                                           "NaN",  "Infinity", "-Infinity"};
    const std::string_view word = Word(rest_);
    if (word.size() > kMaxJsonTokenBytes)
      return Error("a number is longer than the limit of 1 MiB");
    if (!IsDecimal(word) && std::ranges::count(kWords, word) == 0)
      return Expected("a value");
    rest_.remove_prefix(word.size());
    return absl::OkStatus();
  }

  absl::Status ParseContainer(uint32_t index, size_t depth) {
    if (depth > kMaxJsonDepth) {
      return Error(absl::StrCat("it nests deeper than the limit of ",
                                kMaxJsonDepth, " levels"));
    }
    const bool is_object = rest_[0] == '{';
    const std::string_view close = is_object ? "}" : "]";
    rest_.remove_prefix(1);
    std::vector<std::pair<std::string, uint32_t>> keys;
    for (size_t count = 0;; ++count) {
      SE_RETURN_IF_ERROR(SkipBlanks());
      if (absl::ConsumePrefix(&rest_, close)) break;
      if (count == kMaxJsonItems) {
        return JsonValue(&document_, index)
            .Error(absl::StrCat("it has more than the limit of ", kMaxJsonItems,
                                " items"));
      }
      if (is_object) {
        SE_RETURN_IF_ERROR(ParseKey(depth));
        keys.emplace_back(string_, document_.nodes_.size());
      }
      SE_RETURN_IF_ERROR(ParseValue(depth));
      SE_RETURN_IF_ERROR(SkipBlanks());
      if (!absl::ConsumePrefix(&rest_, ",") && !rest_.starts_with(close))
        return Expected(absl::StrCat("',' or '", close, "'"));
    }
    std::ranges::sort(keys);
    for (size_t i = 1; i < keys.size(); ++i) {
      if (keys[i].first != keys[i - 1].first) continue;
      return JsonValue(&document_, keys[i].second)
          .Error(absl::StrCat("the key '", keys[i].first, "' is repeated"));
    }
    return absl::OkStatus();
  }

  absl::Status ParseKey(size_t depth) {
    if (!rest_.starts_with('"')) return Expected("a key in double quotes");
    SE_RETURN_IF_ERROR(ParseValue(depth));
    SE_RETURN_IF_ERROR(SkipBlanks());
    return absl::ConsumePrefix(&rest_, ":") ? absl::OkStatus()
                                            : Expected("':'");
  }

  JsonDocument& document_;
  std::string_view rest_;
  std::string string_;  // The latest.
};

absl::StatusOr<JsonDocument> JsonDocument::Parse(std::string bytes,
                                                 std::string name) {
  if (bytes.size() > kMaxJsonBytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        name, ": it is larger than the limit of ", kMaxJsonBytes, " bytes"));
  }
  absl::StatusOr<std::string> text = ToUtf8(std::move(bytes));
  SE_RETURN_IF_ERROR(WithContext(name, text.status()));
  JsonDocument document;
  document.name_ = std::move(name);
  document.text_ = *std::move(text);
  SE_RETURN_IF_ERROR(Parser(document).Parse());
  return document;
}

JsonValue JsonDocument::root() const { return {this, 0}; }

std::string_view JsonValue::text() const {
  return std::string_view(document_->text_)
      .substr(document_->nodes_[index_].offset);
}

JsonValue::Kind JsonValue::kind() const {
  switch (text()[0]) {
    case '{':
      return Kind::kObject;
    case '[':
      return Kind::kArray;
    case '"':
      return Kind::kString;
    case 'n':
      return Kind::kNull;
    case 't':
    case 'f':
      return Kind::kBool;
    default:
      return Kind::kNumber;
  }
}

absl::Status JsonValue::Expect(Kind wanted) const {
  constexpr std::string_view kNames[] = {
      "null", "true or false", "a number", "a string", "a list", "an object"};
  if (kind() == wanted) return absl::OkStatus();
  return Error(absl::StrCat("expected ", kNames[static_cast<int>(wanted)],
                            ", but found ", kNames[static_cast<int>(kind())]));
}

std::string JsonValue::DecodedString() const {
  std::string_view rest = text();
  std::string decoded;
  TakeString(rest, decoded);
  return decoded;
}

absl::StatusOr<bool> JsonValue::AsBool() const {
  SE_RETURN_IF_ERROR(Expect(Kind::kBool));
  return text()[0] == 't';
}

absl::StatusOr<std::string_view> JsonValue::AsNumberText() const {
  SE_RETURN_IF_ERROR(Expect(Kind::kNumber));
  return Word(text());
}

absl::StatusOr<std::string> JsonValue::AsString() const {
  SE_RETURN_IF_ERROR(Expect(Kind::kString));
  return DecodedString();
}

absl::StatusOr<std::vector<JsonValue>> JsonValue::AsArray(size_t limit) const {
  SE_RETURN_IF_ERROR(Expect(Kind::kArray));
  std::vector<JsonValue> elements;
  for (uint32_t i = index_ + 1; i < end(); i = At(i).end()) {
    if (elements.size() == limit)
      return Error(
          absl::StrCat("it has more than the limit of ", limit, " items"));
    elements.push_back(At(i));
  }
  return elements;
}

absl::StatusOr<std::vector<JsonValue::Member>> JsonValue::AsObject() const {
  SE_RETURN_IF_ERROR(Expect(Kind::kObject));
  std::vector<Member> members;
  for (uint32_t i = index_ + 1; i < end(); i = At(i + 1).end())
    members.emplace_back(At(i).DecodedString(), At(i + 1));
  return members;
}

absl::Status JsonValue::CheckKeys(
    absl::Span<const std::string_view> keys) const {
  SE_RETURN_IF_ERROR(Expect(Kind::kObject));
  for (uint32_t i = index_ + 1; i < end(); i = At(i + 1).end()) {
    const std::string key = At(i).DecodedString();
    if (std::ranges::find(keys, key) != keys.end()) continue;
    return Error(absl::StrCat("unknown key '", key, "'",
                              images::SuggestNames(key, keys)));
  }
  return absl::OkStatus();
}

std::optional<JsonValue> JsonValue::Find(std::string_view key) const {
  if (kind() != Kind::kObject) return std::nullopt;
  for (uint32_t i = index_ + 1; i < end(); i = At(i + 1).end()) {
    if (At(i).DecodedString() == key) return At(i + 1);
  }
  return std::nullopt;
}

absl::StatusOr<JsonValue> JsonValue::Get(std::string_view key) const {
  SE_RETURN_IF_ERROR(Expect(Kind::kObject));
  if (const std::optional<JsonValue> value = Find(key)) return *value;
  return Error(absl::StrCat("the key '", key, "' is missing"));
}

std::string JsonValue::Place() const {
  std::string place;
  for (JsonValue outer = At(0); outer.index_ != index_;) {
    const uint32_t key_nodes = outer.kind() == Kind::kObject ? 1 : 0;
    JsonValue inner = At(outer.index_ + 1 + key_nodes);
    size_t position = 0;
    for (; inner.end() <= index_; ++position)
      inner = At(inner.end() + key_nodes);
    if (key_nodes == 0) {
      absl::StrAppend(&place, "[", position, "]");
    } else {
      absl::StrAppend(&place, place.empty() ? "" : ".",
                      At(inner.index_ - 1).DecodedString());
    }
    outer = inner;
  }
  return place;
}

absl::Status JsonValue::Error(std::string_view message) const {
  const std::string place = Place();
  return absl::InvalidArgumentError(
      absl::StrCat(document_->name_, ":",
                   LineAt(document_->text_, document_->nodes_[index_].offset),
                   ": ", place, place.empty() ? "" : ": ", message));
}

}  // namespace stream_executor::inline v1::tools
