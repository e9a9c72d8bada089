#include "stream_executor/backends/gpu/standard_headers.h"

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace stream_executor::inline v1::gpu {
namespace {

struct HeaderParts {
  std::string_view name;  // "stdint", for stdint.h and cstdint.
  std::string_view code;
  std::string_view macros;  // NAME=VALUE
  std::string_view in_std;
};

// The types agree with those of the compilers' own headers.
constexpr HeaderParts kHeaders[] = {
    {"assert", "", "", ""},
    {"float", "",
     "FLT_RADIX=2 FLT_MANT_DIG=24 FLT_DIG=6 FLT_MIN_EXP=(-125) FLT_MAX_EXP=128 "
     "FLT_EPSILON=0x1p-23f FLT_MIN=0x1p-126f FLT_MAX=0x1.fffffep127f "
     "DBL_MANT_DIG=53 DBL_DIG=15 DBL_MIN_EXP=(-1021) DBL_MAX_EXP=1024 "
     "DBL_EPSILON=0x1p-52 DBL_MIN=0x1p-1022 DBL_MAX=0x1.fffffffffffffp1023",
     ""},
    {"limits", "",
     "CHAR_BIT=8 SCHAR_MIN=(-128) SCHAR_MAX=127 UCHAR_MAX=255 CHAR_MIN=(-128) "
     "CHAR_MAX=127 SHRT_MIN=(-32768) SHRT_MAX=32767 USHRT_MAX=65535 "
     "INT_MIN=(-INT_MAX-1) INT_MAX=2147483647 UINT_MAX=4294967295U "
     "LONG_MIN=(-LONG_MAX-1) LONG_MAX=9223372036854775807L "
     "ULONG_MAX=18446744073709551615UL LLONG_MIN=(-LLONG_MAX-1) "
     "LLONG_MAX=9223372036854775807LL ULLONG_MAX=18446744073709551615ULL",
     ""},
    {"math", "",
     "INFINITY=(1.0f/0.0f) NAN=(0.0f/0.0f) HUGE_VALF=INFINITY "
     "HUGE_VAL=(1.0/0.0) "
     "M_E=2.718281828459045 M_LOG2E=1.4426950408889634 "
     "M_LOG10E=0.4342944819032518 M_LN2=0.6931471805599453 "
     "M_LN10=2.302585092994046 M_PI=3.141592653589793 "
     "M_PI_2=1.5707963267948966 "
     "M_PI_4=0.7853981633974483 M_1_PI=0.3183098861837907 "
     "M_2_PI=0.6366197723675814 M_2_SQRTPI=1.1283791670955126 "
     "M_SQRT2=1.4142135623730951 M_SQRT1_2=0.7071067811865476",
     "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh "
     "erf "
     "erfc exp exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb "
     "isfinite isinf isnan ldexp lgamma llrint llround log log10 log1p log2 "
     "logb "
     "lrint lround modf nearbyint nextafter pow remainder rint round scalbn "
     "signbit sin sinh sqrt tan tanh tgamma trunc"},
    {"stddef",
     "typedef long ptrdiff_t;\nnamespace std { typedef decltype(nullptr) "
     "nullptr_t; }",
     "NULL=0", "size_t ptrdiff_t"},
    {"stdint",
     "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
     "typedef short int16_t; typedef unsigned short uint16_t;\n"
     "typedef int int32_t; typedef unsigned int uint32_t;\n"
     "typedef long long int64_t; typedef unsigned long long uint64_t;\n"
     "typedef int64_t intptr_t; typedef uint64_t uintptr_t;\n"
     "typedef int64_t intmax_t; typedef uint64_t uintmax_t;",
     "INT8_MIN=(-128) INT8_MAX=127 UINT8_MAX=255 INT16_MIN=(-32768) "
     "INT16_MAX=32767 UINT16_MAX=65535 INT32_MIN=(-INT32_MAX-1) "
     "INT32_MAX=2147483647 UINT32_MAX=4294967295U INT64_MIN=(-INT64_MAX-1) "
     "INT64_MAX=9223372036854775807LL UINT64_MAX=18446744073709551615ULL "
     "SIZE_MAX=18446744073709551615UL INT32_C(x)=x UINT32_C(x)=x##U "
     "INT64_C(x)=x##LL UINT64_C(x)=x##ULL",
     "int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t "
     "intptr_t "
     "uintptr_t intmax_t uintmax_t size_t"},
    {"stdio", "", "NULL=0", "printf size_t"},
    {"stdlib", "", "NULL=0", "abs labs llabs malloc free size_t"},
    {"string", "", "NULL=0", "memcpy memset size_t"},
};

std::string TextOf(const HeaderParts& header) {
  const std::string guard = absl::StrCat("STREAMEXEC_STANDARD_", header.name);
  std::string text = absl::StrCat("#ifndef ", guard, "\n#define ", guard, "\n",
                                  header.code, "\n");
  for (const std::string_view macro :
       absl::StrSplit(header.macros, ' ', absl::SkipEmpty())) {
    const size_t equals = macro.find('=');
    absl::StrAppend(&text, "#ifndef ",
                    macro.substr(0, macro.find_first_of("(=")), "\n#define ",
                    macro.substr(0, equals), " ", macro.substr(equals + 1),
                    "\n#endif\n");
  }
  for (const std::string_view name :
       absl::StrSplit(header.in_std, ' ', absl::SkipEmpty()))
    absl::StrAppend(&text, "namespace std { using ::", name, "; }\n");
  return text + "#endif\n";
}

bool IsInFolderOf(std::string_view option, std::string_view name) {
  std::error_code unused;
  return (absl::ConsumePrefix(&option, "-I") ||
          absl::ConsumePrefix(&option, "--include-path=")) &&
         std::filesystem::exists(std::filesystem::path(option) / name, unused);
}

}  // namespace

std::vector<Header> StandardHeaders(absl::Span<const std::string> options) {
  std::vector<Header> headers;
  for (const HeaderParts& header : kHeaders) {
    for (const std::string& name :
         {absl::StrCat(header.name, ".h"), absl::StrCat("c", header.name)}) {
      if (std::ranges::none_of(options, [&](const std::string& option) {
            return IsInFolderOf(option, name);
          }))
        headers.push_back({name, TextOf(header)});
    }
  }
  return headers;
}

}  // namespace stream_executor::inline v1::gpu
