#include "stream_executor/platform/images/cuda_target.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace stream_executor::inline v1::images {
namespace {

using Suffix = CudaTarget::Suffix;

std::string Version(CudaTarget target) {
  return absl::StrCat(target.major, ".", target.minor);
}

// CUDA 13 renamed 10.1 to 11.0.
bool IsOldNameOfEleven(CudaTarget target) {
  return target.major == 10 && target.minor == 1;
}

int Family(CudaTarget target) {
  return IsOldNameOfEleven(target) ? 11 : target.major;
}

absl::Status CheckFits(std::string_view kind, CudaTarget code,
                       CudaTarget device, bool fits_later_majors) {
  const auto misfit = [&](const auto&... reason) {
    return absl::FailedPreconditionError(
        absl::StrCat(kind, " ", code.ToString(), reason...));
  };
  const bool same_major = code.major == device.major;
  const bool new_enough =
      std::tie(device.major, device.minor) >= std::tie(code.major, code.minor);
  if (code.suffix == Suffix::kArchitecture) {
    if (same_major && code.minor == device.minor) return absl::OkStatus();
    return misfit(" runs only on ", Version(code));
  }
  if (code.suffix == Suffix::kFamily) {
    if (same_major && new_enough && Family(code) == Family(device)) {
      return absl::OkStatus();
    }
    return misfit(" runs only on ", Version(code),
                  " and later devices of its family, not on ", Version(device));
  }
  if (!same_major && !fits_later_majors) {
    return misfit(" is for another architecture");
  }
  if (!new_enough) return misfit(" needs ", Version(code), " or later");
  return absl::OkStatus();
}

}  // namespace

std::string CudaTarget::ToString() const {
  std::string text = absl::StrCat("sm_", major, minor);
  if (suffix == Suffix::kFamily) text += 'f';
  if (suffix == Suffix::kArchitecture) text += 'a';
  return text;
}

absl::StatusOr<CudaTarget> ParseCudaTarget(std::string_view text) {
  std::string_view digits = text;
  const bool has_prefix = absl::ConsumePrefix(&digits, "sm_") ||
                          absl::ConsumePrefix(&digits, "compute_");
  Suffix suffix = Suffix::kNone;
  if (absl::ConsumeSuffix(&digits, "a")) {
    suffix = Suffix::kArchitecture;
  } else if (absl::ConsumeSuffix(&digits, "f")) {
    suffix = Suffix::kFamily;
  }
  int number = 0;
  if (!has_prefix || !std::ranges::all_of(digits, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(digits, &number) || number < 10) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", absl::CHexEscape(text.substr(0, 40)),
                     "' isn't a CUDA target such as sm_80, sm_90a or sm_100f"));
  }
  return CudaTarget{number / 10, number % 10, suffix};
}

absl::Status CheckCubinFits(CudaTarget code, CudaTarget device) {
  return CheckFits("cubin", code, device, /*fits_later_majors=*/false);
}

absl::Status CheckPtxFits(CudaTarget code, CudaTarget device) {
  if (IsOldNameOfEleven(code) && device == CudaTarget{11, 0})
    return absl::OkStatus();
  return CheckFits("PTX", code, device, /*fits_later_majors=*/true);
}

int CudaTargetDistance(CudaTarget code, CudaTarget device) {
  constexpr int kSuffixes = static_cast<int>(Suffix::kArchitecture) + 1;
  const int versions =
      (device.major - code.major) * 10 + device.minor - code.minor;
  return (versions + 1) * kSuffixes - 1 - static_cast<int>(code.suffix);
}

}  // namespace stream_executor::inline v1::images
