// Reads what the product writes as any other program would: as strict JSON.

#ifndef STREAM_EXECUTOR_TESTS_SUPPORT_STRICT_JSON_H_
#define STREAM_EXECUTOR_TESTS_SUPPORT_STRICT_JSON_H_

#include <stdexcept>
#include <string>

// A missing key, or a value of another type, fails the test.
#define RAPIDJSON_ASSERT(x) ((x) ? void() : throw std::logic_error("JSON: " #x))
#define RAPIDJSON_ASSERT_THROWS
// The product's copy of the library has no such checks.
#define RAPIDJSON_NAMESPACE strict_json
#include "rapidjson/document.h"
#include "rapidjson/pointer.h"
#include "rapidjson/stringbuffer.h"
#include "rapidjson/writer.h"

namespace strict_json {

// Null unless `text` is strict JSON in UTF-8.
inline Document Parse(const std::string& text) {
  Document document;
  document.Parse<kParseValidateEncodingFlag | kParseFullPrecisionFlag>(
      text.data(), text.size());
  return document;
}

// A string's own characters, or any other value as compact JSON.
inline std::string TextOf(const Value& value) {
  if (value.IsString()) return {value.GetString(), value.GetStringLength()};
  StringBuffer text;
  Writer writer(text);
  value.Accept(writer);
  return text.GetString();
}

}  // namespace strict_json

#endif  // STREAM_EXECUTOR_TESTS_SUPPORT_STRICT_JSON_H_
