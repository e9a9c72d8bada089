// A file is the magic string, two bytes of version, the header's length, the
// header, which is a Python dictionary, and the elements.

#include "stream_executor/runtime/plans/internal/npy.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/plans/internal/files.h"

namespace stream_executor::inline v1::plans {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::string_view kCutHeader = "it ends within its header";
constexpr uint64_t kMaxHeaderBytes = 16 << 20;

struct Header {
  ArrayType type;
  bool big_endian = false;
  bool fortran_order = false;
};

absl::Status Unsupported(std::string_view code) {
  std::string_view kind = "an unknown type";
  if (code.starts_with('O')) kind = "Python objects (dtype object)";
  if (code.starts_with('S') || code.starts_with('U')) kind = "strings";
  if (code.starts_with('M') || code.starts_with('m')) kind = "dates or times";
  if (code.starts_with('V')) kind = "opaque bytes";
  if (code == "f16" || code == "c32") kind = "long doubles";
  return absl::InvalidArgumentError(absl::StrCat(
      "it is an array of ", kind, ", '", absl::CHexEscape(code.substr(0, 20)),
      "'. Convert it to numbers with astype() or view()"));
}

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  absl::StatusOr<Header> Parse() {
    if (!Take("{")) return Expected("'{'");
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    while (!Take("}")) {
      const std::optional<std::string_view> key = TakeString();
      if (!key || std::erase(missing, *key) == 0 || !Take(":"))
        return Expected("each of 'descr', 'fortran_order' and 'shape' once");
      SE_RETURN_IF_ERROR(*key == "descr"   ? ParseType()
                         : *key == "shape" ? ParseShape()
                                           : ParseOrder());
      if (!Take(",") && !rest_.starts_with('}')) return Expected("',' or '}'");
    }
    if (!missing.empty())
      return Expected(absl::StrCat("the key '", missing[0], "'"));
    return header_;
  }

 private:
  static absl::Status Expected(std::string_view what) {
    return absl::InvalidArgumentError(
        absl::StrCat("its header is malformed: expected ", what));
  }

  bool Take(std::string_view word) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, word);
  }

  std::optional<std::string_view> TakeString() {
    const char quote = Take("'") ? '\'' : Take("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  absl::Status ParseType() {
    if (Take("[")) {
      return absl::InvalidArgumentError(
          "it is a structured array. Save its bytes with view('uint8')");
    }
    std::optional<std::string_view> code = TakeString();
    if (!code) return Expected("a string after 'descr'");
    header_.big_endian = code->starts_with('>');
    if (code->find_first_of("<>|=") == 0) code->remove_prefix(1);
    const auto found =
        std::ranges::find(AllDTypes().begin(), AllDTypes().end(),
                          *code == "?" ? "b1" : *code, &DType::npy_code);
    if (found == AllDTypes().end()) return Unsupported(*code);
    header_.type.dtype = *found;
    return absl::OkStatus();
  }

  absl::Status ParseOrder() {
    header_.fortran_order = Take("True");
    if (header_.fortran_order || Take("False")) return absl::OkStatus();
    return Expected("True or False after 'fortran_order'");
  }

  absl::Status ParseShape() {
    if (!Take("(")) return Expected("a tuple after 'shape'");
    std::vector<uint64_t>& shape = header_.type.shape;
    while (!Take(")")) {
      if (shape.size() == kMaxDimensions)
        return Expected(
            absl::StrCat("at most ", kMaxDimensions, " dimensions"));
      const std::string_view digits =
          rest_.substr(0, rest_.find_first_not_of("0123456789"));
      if (!absl::SimpleAtoi(digits, &shape.emplace_back()))
        return Expected("a length from 0 to 2^64 - 1 in 'shape'");
      rest_.remove_prefix(digits.size());
      Take("L");  // As Python 2 wrote it.
      if (!Take(",") && !rest_.starts_with(')')) return Expected("',' or ')'");
    }
    return absl::OkStatus();
  }

  std::string_view rest_;
  Header header_;
};

// Takes all that precedes the elements off `file`.
absl::StatusOr<Header> TakeHeader(std::string_view& file) {
  if (file.starts_with("PK")) {
    return absl::InvalidArgumentError(
        "it is a zip archive, such as .npz. Save one array with numpy.save");
  }
  if (!absl::ConsumePrefix(&file, kMagic)) {
    return absl::InvalidArgumentError(
        "it isn't a .npy file: it doesn't start with \\x93NUMPY");
  }
  const absl::Status cut = absl::InvalidArgumentError(kCutHeader);
  if (file.size() < 2) return cut;
  const int version = static_cast<uint8_t>(file[0]);
  if (version < 1 || version > 3) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it is version ", version, " of .npy, and versions 1 to 3 are read"));
  }
  const size_t start = version == 1 ? 4 : 6;
  if (file.size() < start) return cut;
  uint32_t length = 0;
  std::memcpy(&length, &file[2], start - 2);
  if (file.size() - start < length) return cut;
  const std::string_view text = file.substr(start, length);
  file.remove_prefix(start + length);
  return HeaderParser(text).Parse();
}

void SwapByteOrder(Array& array) {
  const size_t size = array.type.dtype.part_size();
  for (size_t at = 0; at < array.bytes.size(); at += size)
    std::reverse(&array.bytes[at], &array.bytes[at] + size);
}

void ToRowMajor(Array& array) {
  // Without lengths of 1, carrying is rare, and the cost stays linear.
  std::vector<uint64_t> shape = array.type.shape;
  std::erase(shape, 1);
  if (shape.size() < 2 || array.bytes.empty()) return;
  const size_t size = array.type.dtype.size;
  std::vector<uint64_t> strides = {size};
  for (const uint64_t length : shape)
    strides.push_back(strides.back() * length);

  std::string ordered(array.bytes.size(), '\0');
  std::vector<uint64_t> subscripts(shape.size());
  uint64_t from = 0;
  for (size_t to = 0; to < ordered.size(); to += size) {
    std::memcpy(&ordered[to], &array.bytes[from], size);
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++subscripts[axis] < shape[axis]) break;
      subscripts[axis] = 0;
      from -= strides[axis + 1];
    }
  }
  array.bytes = std::move(ordered);
}

absl::StatusOr<uint64_t> SizeWithin(const Header& header, uint64_t available) {
  SE_ASSIGN_OR_RETURN(const uint64_t size, header.type.ByteSize());
  // As in NumPy, more may follow: several arrays can be saved to one file.
  if (available >= size) return size;
  return absl::InvalidArgumentError(
      absl::StrCat("it is cut short: ", header.type.ToString(), " takes ", size,
                   " bytes, and it has ", available));
}

// Leaves `file` at the first element.
absl::StatusOr<Header> ReadHeader(std::ifstream& file) {
  const auto file_size =
      static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
  // Nearly every header fits in the first try.
  for (uint64_t size = 4096;; size *= 16) {
    std::string start(std::min(size, file_size), '\0');
    if (!file.seekg(0).read(start.data(), std::ssize(start)))
      return absl::InvalidArgumentError("it can't be read");
    std::string_view rest = start;
    absl::StatusOr<Header> header = TakeHeader(rest);
    if (header.status().message() == kCutHeader &&
        size < std::min(file_size, kMaxHeaderBytes))
      continue;
    SE_RETURN_IF_ERROR(header.status());
    const uint64_t header_size = start.size() - rest.size();
    SE_RETURN_IF_ERROR(SizeWithin(*header, file_size - header_size).status());
    file.seekg(static_cast<std::streamoff>(header_size));
    return header;
  }
}

absl::Status ReadElements(
    const std::string& path, const ArrayType& type,
    absl::FunctionRef<absl::Status(std::string_view)> take) {
  constexpr uint64_t kPieceBytes = 16 << 20;
  SE_RETURN_IF_ERROR(CheckRegularFile(path));
  std::ifstream file(path, std::ios::binary);
  const absl::Status changed = absl::InvalidArgumentError(
      absl::StrCat(path, " has changed since its plan was read"));
  const absl::StatusOr<Header> header = ReadHeader(file);
  if (!header.ok() || header->type != type) return changed;
  if (header->big_endian || header->fortran_order) {
    SE_ASSIGN_OR_RETURN(const Array array, ReadNpy(path));
    return take(array.bytes);
  }
  uint64_t left = *type.ByteSize();
  const auto piece =
      std::make_unique_for_overwrite<char[]>(std::min(left, kPieceBytes));
  while (left > 0) {
    const uint64_t size = std::min(left, kPieceBytes);
    if (!file.read(piece.get(), static_cast<std::streamsize>(size)))
      return changed;
    SE_RETURN_IF_ERROR(take({piece.get(), size}));
    left -= size;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<StoredArray> OpenNpy(const std::string& path) {
  SE_RETURN_IF_ERROR(CheckRegularFile(path));
  std::ifstream file(path, std::ios::binary);
  const absl::StatusOr<Header> header = ReadHeader(file);
  SE_RETURN_IF_ERROR(internal::WithContext(path, header.status()));
  return StoredArray{header->type, [path, type = header->type](auto take) {
                       return ReadElements(path, type, take);
                     }};
}

absl::StatusOr<Array> ParseNpy(std::string file) {
  std::string_view elements = file;
  SE_ASSIGN_OR_RETURN(Header header, TakeHeader(elements));
  SE_ASSIGN_OR_RETURN(const uint64_t size, SizeWithin(header, elements.size()));
  file.erase(0, file.size() - elements.size());
  file.resize(size);
  Array array = {std::move(header.type), std::move(file)};
  if (header.big_endian) SwapByteOrder(array);
  if (header.fortran_order) ToRowMajor(array);
  return array;
}

absl::StatusOr<Array> ReadNpy(const std::string& path) {
  constexpr uint64_t kMaxFileBytes = uint64_t{1} << 40;
  SE_ASSIGN_OR_RETURN(std::string file,
                      internal::ReadFile(path, kMaxFileBytes));
  absl::StatusOr<Array> array = ParseNpy(std::move(file));
  SE_RETURN_IF_ERROR(internal::WithContext(path, array.status()));
  return array;
}

std::string NpyHeader(const ArrayType& type) {
  constexpr size_t kAlignment = 64;
  std::string text = absl::StrCat(
      "{'descr': '", type.dtype.size == 1 ? "|" : "<", type.dtype.npy_code,
      "', 'fortran_order': False, 'shape': (", absl::StrJoin(type.shape, ", "),
      type.shape.size() == 1 ? "," : "", "), }");
  text.append(kAlignment - 1 - (kMagic.size() + 4 + text.size()) % kAlignment,
              ' ');
  text += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size()),
                                     static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kMagic, std::string_view(version_and_length, 4), text);
}

absl::Status WriteNpy(const std::string& path, const Array& array) {
  return ReplaceFile(path, {NpyHeader(array.type), array.bytes});
}

}  // namespace stream_executor::inline v1::plans
