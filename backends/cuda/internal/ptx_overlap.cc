#include "stream_executor/backends/cuda/internal/ptx_overlap.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/ptx.h"
#include "stream_executor/platform/images/ptx_lexer.h"
#include "stream_executor/platform/images/ptx_outline.h"

namespace stream_executor::inline v1::cuda {
namespace {

using images::PtxFunction;
using images::PtxOutline;

// Unguarded and first in the entry, so that every thread waits. The order of
// kernels is then transitive: none can end before those it depends on. The
// wait comes before the signal, so only one kernel of a chain waits at a time.
constexpr std::string_view kOpening =
    "{ griddepcontrol.wait; griddepcontrol.launch_dependents;";

constexpr images::PtxVersion kFirstVersion = {
    7, 8};  // With griddepcontrol and sm_90.

struct Edit {
  std::string_view token;  // Within the text.
  std::string_view replacement;
};

// Calls can be indirect, so any function may be the one that is called.
bool EveryCallIsSafe(const PtxOutline& outline) {
  // The driver supplies the first two, which read only their arguments.
  absl::flat_hash_set<std::string_view> defined = {"vprintf", "__assertfail"};
  for (const PtxFunction& function : outline.functions) {
    if (!function.open_brace.empty()) defined.insert(function.name);
  }
  return std::ranges::all_of(outline.functions, [&](const PtxFunction& f) {
    return f.is_entry || (!f.reads_launch_cache && defined.contains(f.name));
  });
}

std::string Apply(std::string_view text, std::vector<Edit>& edits) {
  std::ranges::sort(edits, {}, [](const Edit& e) { return e.token.data(); });
  std::string result;
  result.reserve(text.size());
  size_t copied = 0;
  for (const Edit& edit : edits) {
    const auto start = static_cast<size_t>(edit.token.data() - text.data());
    absl::StrAppend(&result, text.substr(copied, start - copied),
                    edit.replacement);
    copied = start + edit.token.size();
  }
  result += text.substr(copied);
  return result;
}

}  // namespace

absl::StatusOr<OverlapPtx> RewritePtxForOverlap(std::string_view ptx) {
  SE_ASSIGN_OR_RETURN(const images::PtxHeader header,
                      images::ReadPtxHeader(ptx));
  const std::string_view text = images::PtxText(ptx);
  images::PtxLexer lexer(text);
  SE_ASSIGN_OR_RETURN(const auto tokens, images::ConsumePtxHeader(lexer));
  SE_ASSIGN_OR_RETURN(const PtxOutline outline,
                      images::ConsumePtxOutline(lexer));

  const bool module_is_safe = header.target.major >= kFirstMajorToRewrite &&
                              !outline.has_unknown_statement &&
                              !outline.may_alias_constants;
  const bool calls_are_safe = EveryCallIsSafe(outline);
  OverlapPtx result;
  std::vector<Edit> edits;
  const std::string barrier =
      absl::StrCat("} .visible .entry ", kBarrierKernel, "() { ret; }");
  for (const PtxFunction& function : outline.functions) {
    if (module_is_safe && function.is_entry && !function.open_brace.empty() &&
        !function.reads_launch_cache && (calls_are_safe || !function.calls)) {
      if (edits.empty()) edits.push_back({function.close_brace, barrier});
      result.entries.emplace_back(function.name);
      edits.push_back({function.open_brace, kOpening});
    }
  }
  if (!edits.empty()) {
    for (const std::string_view token : outline.read_only_loads) {
      edits.push_back({token, token == "ldu" ? "ld" : ""});
    }
    if (header.version < kFirstVersion)
      edits.push_back({tokens.version, "7.8"});
    if (header.target.major < 9) edits.push_back({tokens.target, "sm_90"});
  }
  result.text = Apply(text, edits);
  return result;
}

}  // namespace stream_executor::inline v1::cuda
