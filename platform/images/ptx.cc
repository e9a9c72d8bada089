#include "stream_executor/platform/images/ptx.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/bytes.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/images/ptx_lexer.h"
#include "stream_executor/platform/images/ptx_outline.h"

namespace stream_executor::inline v1::images {
namespace {

absl::StatusOr<PtxHeader> ConsumeHeader(PtxLexer& lexer) {
  SE_ASSIGN_OR_RETURN(const auto tokens, ConsumePtxHeader(lexer));
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(tokens.version, absl::MaxSplits('.', 1));
  PtxHeader header;
  if (tokens.version.size() > 5 ||
      !absl::SimpleAtoi(parts.first, &header.version.major) ||
      !absl::SimpleAtoi(parts.second, &header.version.minor)) {
    return absl::InvalidArgumentError(
        "the PTX's .version isn't a number such as 8.7");
  }
  SE_ASSIGN_OR_RETURN(header.target, ParseCudaTarget(tokens.target));
  return header;
}

}  // namespace

std::string PtxVersion::ToString() const {
  return absl::StrCat(major, ".", minor);
}

int PtxVersion::FirstCudaVersion() const {
  // PTX 7.x came with CUDA 11.x and so on, but CUDA 12.6 brought no new PTX.
  const int skipped = major == 8 && minor >= 6 ? 1 : 0;
  return ((major + 4) * 1000) + ((minor + skipped) * 10);
}

std::string_view PtxText(std::string_view bytes) {
  absl::ConsumePrefix(&bytes, "\xef\xbb\xbf");
  return bytes.substr(0, bytes.find('\0'));
}

std::string AsciiPtx(std::string_view bytes) {
  std::string text(PtxText(bytes));
  for (char& c : text) c = absl::ascii_isascii(c) ? c : '?';
  return text;
}

bool IsPtx(std::string_view bytes) {
  return PtxLexer(PtxText(bytes)).Peek() == ".version";
}

absl::StatusOr<PtxHeader> ReadPtxHeader(std::string_view bytes) {
  SE_RETURN_IF_ERROR(CheckImageSize(bytes));
  PtxLexer lexer(PtxText(bytes));
  return ConsumeHeader(lexer);
}

bool PtxMayUseState(std::string_view bytes) {
  PtxLexer lexer(PtxText(bytes));
  if (!ConsumePtxHeader(lexer).ok()) return true;
  const absl::StatusOr<PtxOutline> outline = ConsumePtxOutline(lexer);
  return !outline.ok() || outline->uses_state;
}

absl::StatusOr<ImageInfo> ReadPtx(std::string_view bytes) {
  SE_RETURN_IF_ERROR(CheckImageSize(bytes));
  PtxLexer lexer(PtxText(bytes));
  SE_ASSIGN_OR_RETURN(const PtxHeader header, ConsumeHeader(lexer));
  SE_ASSIGN_OR_RETURN(auto outline, ConsumePtxOutline(lexer));
  ImageInfo image;
  image.format = "ptx";
  image.target = header.target.ToString();
  image.globals = std::move(outline.globals);
  image.stateful = outline.stateful;
  for (PtxFunction& function : outline.functions) {
    if (function.is_entry && !function.open_brace.empty()) {
      image.kernels.push_back(std::move(function.kernel));
    }
  }
  return image;
}

}  // namespace stream_executor::inline v1::images
