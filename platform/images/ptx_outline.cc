// The grammar is that of NVIDIA's "Parallel Thread Execution ISA". What isn't
// understood is skipped and assumed to hold state, so that PTX newer than this
// reader still reaches the driver. No function here recurses.

#include "stream_executor/platform/images/ptx_outline.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/compiler_data.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/images/ptx_lexer.h"

namespace stream_executor::inline v1::images {
namespace {

bool IsOneOf(std::string_view token,
             std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

std::optional<uint64_t> ParseInteger(std::string_view token) {
  absl::ConsumeSuffix(&token, "U");
  int base = token.starts_with('0') ? 8 : 10;
  if (absl::ConsumePrefix(&token, "0x") || absl::ConsumePrefix(&token, "0X")) {
    base = 16;
  } else if (absl::ConsumePrefix(&token, "0b")) {
    base = 2;
  }
  uint64_t value = 0;
  const char* const end = token.data() + token.size();
  const auto result = std::from_chars(token.data(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// The product, or 0 (which stands for an unknown size) if it overflows.
uint64_t Times(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? 0 : product;
}

// The bytes of a type such as `.u32`, or 0 if `token` isn't one.
uint64_t TypeSize(std::string_view token) {
  if (token == ".f16x2") return 4;
  if (!IsOneOf(token.substr(0, 2), {".b", ".s", ".u", ".f"})) return 0;
  return ParseInteger(token.substr(2)).value_or(0) / 8;
}

// The directives between a state space and a variable's name.
struct Type {
  uint64_t size = 0;  // 0 if opaque or unknown.
  uint64_t alignment = 0;
  ParameterKind kind = ParameterKind::kUnknown;
};

// An address is often declared .u64, and .b32 may be anything.
ParameterKind KindOfType(std::string_view token) {
  if (token.starts_with(".f")) return ParameterKind::kFloat;
  return token.starts_with(".b") || token.ends_with("64")
             ? ParameterKind::kUnknown
             : ParameterKind::kInteger;
}

struct Initializer {
  uint64_t elements = 1;  // In its outermost braces.
  std::string bytes;      // The low byte of each number.
};

bool StartsDeclaration(std::string_view token) {
  return IsOneOf(token,
                 {".entry", ".func", ".visible", ".extern", ".weak", ".common",
                  ".global", ".const", ".shared", ".section"});
}

class OutlineReader {
 public:
  explicit OutlineReader(PtxLexer& lexer) : lexer_(lexer) {}

  absl::StatusOr<PtxOutline> Read() && {
    while (!lexer_.AtEnd()) SE_RETURN_IF_ERROR(ReadTopLevelStatement());
    outline_.may_alias_constants = has_constants_ && has_generic_address_;
    outline_.uses_state |= outline_.has_unknown_statement;
    return std::move(outline_);
  }

 private:
  absl::Status ReadTopLevelStatement() {
    if (SkipUnterminatedDirective()) return absl::OkStatus();
    std::string_view linkage;
    while (
        IsOneOf(lexer_.Peek(), {".visible", ".extern", ".weak", ".common"})) {
      linkage = lexer_.Take();
    }
    const std::string_view first = lexer_.Peek();
    if (first == ".entry" || first == ".func") return ReadFunction();
    if (first == ".global" || first == ".const") return ReadVariables(linkage);
    if (!IsOneOf(first, {".shared", ".local", ".pragma", ".section", ";"})) {
      outline_.has_unknown_statement = true;
      outline_.stateful |= first != ".alias";
    }
    while (!lexer_.Consume(";")) {
      if (lexer_.Peek() == "{") return SkipGroup("{", "}");
      if (lexer_.AtEnd()) return CutShort("a statement");
      // Whatever this is, it mustn't swallow a kernel.
      if (lexer_.Peek() == ".entry") break;
      lexer_.Take();
    }
    return absl::OkStatus();
  }

  absl::Status CutShort(std::string_view what) const {
    return lexer_.Error(
        absl::StrCat("the text ends inside ", what, "; is it truncated?"));
  }

  // Skips one of the few directives that end with no semicolon.
  bool SkipUnterminatedDirective() {
    if (!IsOneOf(lexer_.Peek(),
                 {".loc", ".file", ".address_size", ".target"})) {
      return false;
    }
    bool takes_name = lexer_.Take() == ".target";
    for (;; lexer_.Take()) {
      const std::string_view token = lexer_.Peek();
      if (token == "," || token == "function_name") {
        takes_name = true;
      } else if (IsPtxNumber(token) || token.starts_with('"') || token == "+" ||
                 (takes_name && (IsPtxName(token) || token == ".debug_str"))) {
        takes_name = false;
      } else {
        return true;
      }
    }
  }

  absl::Status SkipGroup(std::string_view open, std::string_view close) {
    int64_t depth = 0;
    do {
      if (lexer_.AtEnd()) return CutShort(absl::StrCat("'", open, close, "'"));
      const std::string_view token = lexer_.Take();
      if (token == open) ++depth;
      if (token == close) --depth;
    } while (depth > 0);
    return absl::OkStatus();
  }

  absl::StatusOr<Type> ReadType() {
    Type type;
    uint64_t lanes = 1;
    bool pointer = false;
    while (IsPtxDirective(lexer_.Peek())) {
      const std::string_view token = lexer_.Take();
      if (token == ".align") {
        // After `.ptr` it is the alignment of what is pointed at.
        const uint64_t alignment = ParseInteger(lexer_.Take()).value_or(0);
        if (!pointer) type.alignment = alignment;
      } else if (token == ".attribute") {
        SE_RETURN_IF_ERROR(SkipGroup("(", ")"));
      } else if (token == ".ptr") {
        pointer = true;
      } else if (IsOneOf(token, {".v2", ".v4", ".v8"})) {
        lanes = static_cast<uint64_t>(token[2] - '0');
      } else if (const uint64_t size = TypeSize(token); size != 0) {
        type.size = size;
        type.kind = KindOfType(token);
      }
    }
    if (pointer) type.kind = ParameterKind::kPointer;
    if (lanes > 1) type.kind = ParameterKind::kStruct;
    type.size = Times(type.size, lanes);
    type.alignment = std::max(type.alignment, type.size);
    return type;
  }

  // The product of the `[n]` after a name. `open` is set if one is `[]`.
  uint64_t ReadExtents(bool& open) {
    uint64_t count = 1;
    while (lexer_.Consume("[")) {
      if (lexer_.Consume("]")) {
        open = true;
        continue;
      }
      count = Times(count, ParseInteger(lexer_.Take()).value_or(0));
      // A constant expression: the size stays unknown.
      while (!lexer_.AtEnd() && lexer_.Take() != "]") count = 0;
    }
    return count;
  }

  // Moves to the `,` or `;` that ends a variable.
  absl::StatusOr<Initializer> ReadInitializer() {
    Initializer value;
    int64_t depth = 0;
    while (depth > 0 || !IsOneOf(lexer_.Peek(), {",", ";"})) {
      if (lexer_.AtEnd()) return CutShort("a variable");
      const std::string_view token = lexer_.Take();
      if (token == "{" || token == "(") ++depth;
      if (token == "}" || token == ")") --depth;
      if (token == "," && depth == 1) ++value.elements;
      if (IsPtxNumber(token))
        value.bytes += static_cast<char>(ParseInteger(token).value_or(0));
      if (token == "generic") has_generic_address_ = true;
    }
    return value;
  }

  absl::Status ReadVariables(std::string_view linkage) {
    has_constants_ |= lexer_.Take() == ".const";
    SE_ASSIGN_OR_RETURN(const Type type, ReadType());
    do {
      if (!IsPtxName(lexer_.Peek())) {
        return lexer_.Error("expected a variable's name");
      }
      const std::string_view name = lexer_.Take();
      bool open = false;
      uint64_t size = Times(type.size, ReadExtents(open));
      const bool initialized = lexer_.Peek() == "=";
      SE_ASSIGN_OR_RETURN(const Initializer value, ReadInitializer());
      if (open) size = initialized ? Times(size, value.elements) : 0;
      if (linkage.empty() &&
          IsCompilerConstant(name, type.size == 1 ? value.bytes : ""))
        continue;
      outline_.stateful = true;
      variables_.insert(name);
      if (linkage != ".extern" && type.size != 0) {
        outline_.globals.push_back({std::string(name), size});
      }
    } while (lexer_.Take() == ",");
    return absl::OkStatus();
  }

  absl::Status ReadParameters(KernelInfo& kernel) {
    std::vector<ParameterInfo> parameters;
    bool known = true;
    if (lexer_.Consume("(") && !lexer_.Consume(")")) {
      do {
        SE_ASSIGN_OR_RETURN(const Type type, ReadType());
        if (!IsPtxName(lexer_.Peek())) {
          return lexer_.Error("expected a parameter's name");
        }
        lexer_.Take();
        const bool is_array = lexer_.Peek() == "[";
        bool open = false;
        const uint64_t size = Times(type.size, ReadExtents(open));
        known &= !open && size != 0 && (size | type.alignment) <= UINT32_MAX;
        parameters.push_back({static_cast<uint32_t>(size),
                              static_cast<uint32_t>(type.alignment),
                              {is_array ? ParameterKind::kStruct : type.kind}});
      } while (lexer_.Consume(","));
      if (!lexer_.Consume(")")) {
        return lexer_.Error("expected ',' or ')' after a parameter");
      }
    }
    if (known) kernel.parameters = std::move(parameters);
    return absl::OkStatus();
  }

  std::optional<std::array<uint32_t, 3>> ReadShape() {
    std::array<uint32_t, 3> shape = {1, 1, 1};
    for (uint32_t& extent : shape) {
      if (!IsPtxNumber(lexer_.Peek())) return std::nullopt;
      extent = static_cast<uint32_t>(ParseInteger(lexer_.Take()).value_or(0));
      if (extent == 0) return std::nullopt;
      if (!lexer_.Consume(",")) break;
    }
    return shape;
  }

  // Reads the directives between the parameters and the `{` or `;`. In old PTX,
  // a prototype may end with neither.
  absl::Status ReadTuning(KernelInfo& kernel) {
    bool blocks_are_clusters = false;
    while (!IsOneOf(lexer_.Peek(), {"{", ";"}) &&
           !StartsDeclaration(lexer_.Peek())) {
      if (lexer_.AtEnd()) return CutShort("a function's heading");
      const std::string_view token = lexer_.Take();
      if (token == ".reqntid") {
        kernel.required_threads = ReadShape();
      } else if (token == ".reqnctapercluster") {
        kernel.required_cluster = ReadShape();
      } else if (token == ".blocksareclusters") {
        blocks_are_clusters = true;
      } else if (token == ".maxntid") {
        if (const auto shape = ReadShape()) {
          kernel.max_threads = (*shape)[0] * (*shape)[1] * (*shape)[2];
        }
      } else if (token == ".pragma") {
        while (!lexer_.AtEnd() && lexer_.Take() != ";") {
        }
      }
    }
    // Such a kernel's grid counts clusters, so it needn't divide by their
    // shape.
    if (blocks_are_clusters) kernel.required_cluster.reset();
    return absl::OkStatus();
  }

  absl::Status ReadFunction() {
    PtxFunction function;
    function.is_entry = lexer_.Take() == ".entry";
    while (!function.is_entry &&
           (lexer_.Consume(".attribute") || lexer_.Peek() == "(")) {
      SE_RETURN_IF_ERROR(SkipGroup("(", ")"));
    }
    if (!IsPtxName(lexer_.Peek())) {
      return lexer_.Error("expected a function's name");
    }
    function.name = lexer_.Take();
    if (function.is_entry) {
      function.kernel.name = function.name;
      SE_RETURN_IF_ERROR(ReadParameters(function.kernel));
    } else if (lexer_.Peek() == "(") {
      SE_RETURN_IF_ERROR(SkipGroup("(", ")"));
    }
    SE_RETURN_IF_ERROR(ReadTuning(function.kernel));
    if (!lexer_.Consume(";") && lexer_.Peek() == "{") {
      function.open_brace = lexer_.Take();
      SE_RETURN_IF_ERROR(ReadBody(function));
    }
    outline_.functions.push_back(std::move(function));
    return absl::OkStatus();
  }

  absl::Status ReadBody(PtxFunction& function) {
    for (int64_t depth = 1; depth > 0;) {
      if (lexer_.AtEnd()) {
        return CutShort(absl::StrCat("'", function.name, "'"));
      }
      if (lexer_.Consume("{")) {
        ++depth;
      } else if (lexer_.Peek() == "}") {
        function.close_brace = lexer_.Take();
        --depth;
      } else if (!SkipUnterminatedDirective()) {
        ReadBodyStatement(function);
      }
    }
    return absl::OkStatus();
  }

  void ReadBodyStatement(PtxFunction& function) {
    if (lexer_.Consume("@")) {  // A guard.
      lexer_.Consume("!");
      lexer_.Take();
    }
    const std::string_view opcode = lexer_.Take();
    if (opcode == ";" || lexer_.Consume(":")) return;  // Empty, or a label.
    if (opcode == ".global" || opcode == ".const")
      outline_.stateful = outline_.uses_state = true;
    if (opcode == "ldu") outline_.read_only_loads.push_back(opcode);
    function.calls |= opcode == "call";
    function.reads_launch_cache |=
        IsOneOf(opcode, {"tex", "tld4", "txq", "suld", "suq", "sured"});
    // Braces here enclose vectors. One too many closes the block instead, so
    // that a missing semicolon is left for the compiler to report.
    for (int64_t depth = 0; !lexer_.AtEnd() && !lexer_.Consume(";");) {
      if (lexer_.Peek() == "}" && depth-- == 0) return;
      const std::string_view token = lexer_.Take();
      if (token == "{") ++depth;
      if (!outline_.uses_state && !variables_.empty())
        outline_.uses_state = variables_.contains(token);
      if (!IsPtxDirective(token)) continue;
      if (token == ".nc" && opcode == "ld") {
        outline_.read_only_loads.push_back(token);
      }
      function.reads_launch_cache |=
          IsOneOf(token, {".const", ".tensor", ".tensormap"});
    }
  }

  PtxLexer& lexer_;
  PtxOutline outline_;
  absl::flat_hash_set<std::string_view> variables_;
  bool has_constants_ = false;
  bool has_generic_address_ = false;
};

}  // namespace

absl::StatusOr<PtxHeaderTokens> ConsumePtxHeader(PtxLexer& lexer) {
  if (!lexer.Consume(".version")) {
    return absl::InvalidArgumentError(
        "not PTX: the text doesn't begin with a .version directive");
  }
  PtxHeaderTokens header;
  header.version = lexer.Take();
  if (!lexer.Consume(".target")) {
    return lexer.Error("expected .target after .version");
  }
  do {
    const std::string_view item = lexer.Take();
    if (item.starts_with("sm_") || item.starts_with("compute_")) {
      header.target = item;
    }
  } while (lexer.Consume(","));
  if (header.target.empty()) {
    return lexer.Error(".target names no architecture, such as sm_80");
  }
  return header;
}

absl::StatusOr<PtxOutline> ConsumePtxOutline(PtxLexer& lexer) {
  return OutlineReader(lexer).Read();
}

}  // namespace stream_executor::inline v1::images
