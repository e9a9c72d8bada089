#include "stream_executor/backends/opencl/internal/generated_code.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "stream_executor/backends/opencl/internal/global_accessor.h"
#include "stream_executor/platform/source/source_lines.h"

namespace stream_executor::inline v1::opencl {
namespace {

bool IsOneOf(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Takes a word, a literal or one other character off `text`, past spaces and
// comments. Empty at the end.
std::string_view NextToken(std::string_view& text) {
  while (true) {
    text = absl::StripLeadingAsciiWhitespace(text);
    if (text.starts_with("/*")) {
      text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
    } else if (text.starts_with("//")) {
      text = {};  // It ends the logical line.
    } else if (!absl::ConsumePrefix(&text, "\\")) {
      break;
    }
  }
  if (text.empty()) return {};
  size_t end = 1;
  if (IsWordCharacter(text[0])) {
    while (end < text.size() && IsWordCharacter(text[end])) ++end;
  } else if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0])
      end += text[end] == '\\' ? 2 : 1;
    ++end;
  }
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

// Follows the declarations of the outermost scope, a token at a time.
class DeclarationScanner {
 public:
  // At the `;` of a declaration, gives the writable variables that it defines.
  std::vector<std::string_view> Take(std::string_view token) {
    const std::string_view previous = std::exchange(previous_, token);
    if (depth_ == 0) {
      TakeOutermost(token, previous);
    } else if (depth_ == 1 && now_.macro_commas >= 0) {
      if (previous == "," && now_.macro_commas == 1) now_.names = {token};
      now_.macro_commas += token == ",";
    }
    if (IsOneOf(token, {"(", "[", "{"})) ++depth_;
    if (IsOneOf(token, {")", "]", "}"}) && depth_ > 0) --depth_;
    if (depth_ != 0 || !(token == ";" || (token == "}" && now_.is_function)))
      return {};
    Declaration ended = std::exchange(now_, {});
    if (ended.is_function || ended.is_no_state) return {};
    return std::move(ended.names);
  }

 private:
  struct Declaration {
    std::vector<std::string_view> names;
    std::string_view candidate;  // A name, if a declarator ends next.
    int macro_commas = -1;       // Counted within SE_VARIABLE and its kin.
    bool in_initializer = false;
    bool has_parameters = false;  // Parentheses that aren't an attribute's.
    bool is_function = false;
    bool is_no_state = false;
  };

  void TakeOutermost(std::string_view token, std::string_view previous) {
    if (token == "__attribute__" || previous == "__attribute__") return;
    if (IsOneOf(token, {"SE_VARIABLE", "SE_ARRAY", "SE_CONSTANT",
                        "SE_CONSTANT_ARRAY"})) {
      now_ = {};
      now_.macro_commas = 0;
      return;
    }
    now_.is_no_state |= IsOneOf(token, {"typedef", "extern", "using",
                                        "constant", "__constant", "sampler_t"});
    now_.has_parameters |= token == "(";
    now_.is_function |= token == "{" && previous == ")" &&
                        now_.has_parameters && !now_.in_initializer;
    const std::string_view candidate = std::exchange(now_.candidate, {});
    if (IsOneOf(token, {"[", "=", ",", ";"})) {
      if (!candidate.empty()) now_.names.push_back(candidate);
      if (token != "[") now_.in_initializer = token == "=";
    } else if (IsWordCharacter(token[0]) && !now_.in_initializer &&
               !IsOneOf(previous, {"struct", "union", "enum", ";", ""})) {
      now_.candidate = token;
    }
  }

  Declaration now_;
  std::string_view previous_;
  size_t depth_ = 0;
};

}  // namespace

std::string WithoutEmptyParameterLists(std::string_view source) {
  std::string result;
  std::array<std::string_view, 3> before = {};  // The nearest first.
  bool is_kernel = false;
  const char* copied = source.data();
  for (const internal::SourceLine& line : internal::SplitSourceLines(source)) {
    std::string_view rest = line.directive.empty() ? line.text : "";
    for (auto token = NextToken(rest); !token.empty();
         token = NextToken(rest)) {
      const size_t voids = before[0] == "void" ? 1 : 0;
      const bool is_macro = before[1] == "(" && before[2] == "SE_KERNEL";
      if (token == ")" && (is_macro || (is_kernel && before[voids] == "("))) {
        result.append(copied, voids == 0 ? token.data() : before[0].data());
        result +=
            is_macro ? ", __local char* se__none" : "__local char* se__none";
        copied = voids == 0 ? token.data() : before[0].end();
      }
      if (IsOneOf(token, {"kernel", "__kernel"})) is_kernel = true;
      if (IsOneOf(token, {";", "{"})) is_kernel = false;
      before = {token, before[0], before[1]};
    }
  }
  return result.append(copied, source.end());
}

std::string WithGlobalAccessors(std::string_view source) {
  std::string result;
  DeclarationScanner scanner;
  for (const internal::SourceLine& line : internal::SplitSourceLines(source)) {
    const char* copied = line.text.data();
    std::string_view rest = line.directive.empty() ? line.text : "";
    for (auto token = NextToken(rest); !token.empty();
         token = NextToken(rest)) {
      for (const std::string_view name : scanner.Take(token)) {
        result.append(std::exchange(copied, token.end()), token.end());
        result += GlobalAccessor::Source(name);
      }
    }
    result.append(copied, line.text.end());
  }
  return result;
}

std::string SizesKernel(absl::Span<const std::string> types) {
  std::string text = absl::StrCat("__kernel void ", kSizesKernel,
                                  "(__global uint* se__out) {\n");
  for (size_t i = 0; i < types.size(); ++i)
    absl::StrAppend(&text, "  se__out[", i, "] = sizeof(", types[i], ");\n");
  return text + "}\n";
}

std::string RenameToDirectEntry(std::string_view kernel) {
  return absl::StrCat("#define ", kernel, "(...) ", kernel, kDirectEntry,
                      "(__VA_ARGS__)\n");
}

std::string OffsetEntry(const KernelDeclaration& kernel) {
  std::vector<std::string> declared;
  std::vector<std::string> passed;
  for (const DeclaredParameter& parameter : *kernel.parameters) {
    const std::string name = absl::StrCat("se__", passed.size());
    if (parameter.space == DeclaredParameter::kPrivate) {
      declared.push_back(absl::StrCat(parameter.type, " ", name));
      passed.push_back(name);
    } else if (parameter.space == DeclaredParameter::kLocal) {
      // A driver may align the memory only for the type that it sees here.
      const std::string_view type = absl::StripSuffix(parameter.type, "*");
      declared.push_back(absl::StrCat(
          "__local ", SizeOfKnownType(type) > 16 ? type : "uint4", "* ", name));
      passed.push_back(absl::StrCat("(__local void*)", name));
    } else {
      const char* space = parameter.space == DeclaredParameter::kGlobal
                              ? "__global"
                              : "__constant";
      declared.push_back(
          absl::StrCat(space, " char* ", name, ", ulong ", name, "_offset"));
      passed.push_back(
          absl::StrCat("(", space, " void*)(", name, " + ", name, "_offset)"));
    }
  }
  // A driver reads this only of the kernel that it launches, and without it may
  // compile for smaller blocks.
  std::string attribute;
  if (const auto& threads = kernel.required_threads) {
    attribute = absl::StrCat("__attribute__((reqd_work_group_size(", threads->x,
                             ", ", threads->y, ", ", threads->z, ")))\n");
  }
  return absl::StrCat(attribute, "__kernel void ", kernel.name, kOffsetEntry,
                      "(", absl::StrJoin(declared, ", "), ") {\n  ",
                      kernel.name, kDirectEntry, "(",
                      absl::StrJoin(passed, ", "), ");\n}\n");
}

}  // namespace stream_executor::inline v1::opencl
