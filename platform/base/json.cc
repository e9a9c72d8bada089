#include "stream_executor/platform/base/json.h"

#include <cmath>

#include "rapidjson/document.h"
#include "rapidjson/memorystream.h"
#include "rapidjson/prettywriter.h"
#include "rapidjson/stringbuffer.h"

namespace stream_executor::inline v1::internal {
namespace {

using Utf8 = rapidjson::UTF8<>;
rapidjson::CrtAllocator heap;

}  // namespace

struct Json::Value : rapidjson::GenericValue<Utf8, rapidjson::CrtAllocator> {
  GenericValue& get() { return *this; }
};

Json::Json() : value_(std::make_unique<Value>()) {}

Json::Json(std::initializer_list<std::pair<std::string_view, Json>> members)
    : Json(Object()) {
  for (const auto& [key, value] : members) Set(key, value);
}

Json Json::List() {
  Json list;
  list.value_->SetArray();
  return list;
}

Json Json::Object() {
  Json object;
  object.value_->SetObject();
  return object;
}

Json::Json(const Json& other) : Json() {
  value_->CopyFrom(other.value_->get(), heap);
}
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}
Json::~Json() = default;

void Json::SetBool(bool value) { value_->SetBool(value); }
void Json::SetSigned(int64_t value) { value_->SetInt64(value); }
void Json::SetUnsigned(uint64_t value) { value_->SetUint64(value); }
void Json::SetDouble(double value) {
  if (std::isfinite(value)) value_->SetDouble(value);
}

void Json::SetText(std::string_view text) {
  rapidjson::StringBuffer valid;
  while (!text.empty()) {
    rapidjson::MemoryStream rest(text.data(), text.size());
    unsigned character = 0;
    const bool is_utf8 = Utf8::Decode(rest, &character);
    Utf8::Encode(valid, is_utf8 ? character : 0xFFFD);
    text.remove_prefix(is_utf8 ? rest.Tell() : 1);
  }
  value_->SetString(valid.GetString(), valid.GetSize(), heap);
}

void Json::Set(std::string_view key, Json value) {
  value_->AddMember(Json(key).value_->get(), value.value_->get(), heap);
}

void Json::Append(Json item) { value_->PushBack(item.value_->get(), heap); }

std::string Json::ToText() const {
  rapidjson::StringBuffer text;
  rapidjson::Writer writer(text);
  value_->Accept(writer);
  return text.GetString();
}

std::string Json::ToIndentedText() const {
  rapidjson::StringBuffer text;
  rapidjson::PrettyWriter writer(text);
  writer.SetIndent(' ', 2);
  value_->Accept(writer);
  return text.GetString() + std::string("\n");
}

}  // namespace stream_executor::inline v1::internal
