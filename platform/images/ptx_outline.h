// The outline of a PTX module, which ReadPtx reports and the rewrite edits.

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_OUTLINE_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_OUTLINE_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/images/ptx_lexer.h"

namespace stream_executor::inline v1::images {

// Every view below points into the text that was read.

struct PtxFunction {
  std::string_view name;
  bool is_entry = false;
  KernelInfo kernel;  // Of an entry.
  // Both are empty if the function is only declared.
  std::string_view open_brace;
  std::string_view close_brace;
  bool calls = false;
  // Whether it reads constant memory, a texture, a surface or a tensor map.
  bool reads_launch_cache = false;
};

struct PtxOutline {
  std::vector<PtxFunction> functions;
  std::vector<GlobalInfo> globals;
  bool stateful = false;
  bool uses_state = false;  // Whether any function may use that state.
  // Whether some statement outside a function wasn't understood.
  bool has_unknown_statement = false;
  // Whether a variable's initial value may point into constant memory.
  bool may_alias_constants = false;
  // Every `ldu` opcode, and every `.nc` of an `ld`, in order.
  std::vector<std::string_view> read_only_loads;
};

// The tokens that follow `.version` and name the architecture in `.target`.
struct PtxHeaderTokens {
  std::string_view version;
  std::string_view target;
};

absl::StatusOr<PtxHeaderTokens> ConsumePtxHeader(PtxLexer& lexer);

// Reads all that follows the header.
absl::StatusOr<PtxOutline> ConsumePtxOutline(PtxLexer& lexer);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_PTX_OUTLINE_H_
