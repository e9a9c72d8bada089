#include "stream_executor/platform/images/spirv.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/images/internal/bytes.h"
#include "stream_executor/platform/internal/status_macros.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr uint32_t kMagic = 0x07230203;
constexpr size_t kHeaderBytes = 20;
constexpr uint32_t kOpenClMemoryModel = 2;
constexpr uint32_t kKernelExecutionModel = 6;

enum Opcode : uint16_t {
  kMemoryModel = 14,
  kEntryPoint = 15,
  kTypeInt = 21,
  kTypeFloat = 22,
  kTypeVector = 23,
  kTypeImage = 25,
  kTypeSampler = 26,
  kTypeArray = 28,
  kTypeStruct = 30,
  kTypePointer = 32,
  kTypeQueue = 37,
  kTypePipe = 38,
  kTypeForwardPointer = 39,
  kConstant = 43,
  kFunction = 54,
  kFunctionParameter = 55,
  kFunctionEnd = 56,
  kVariable = 59,
  kDecorate = 71,
  kGroupDecorate = 74,
  kTypeUntypedPointer = 4417,
  kUntypedVariable = 4418,
};
enum Storage : uint8_t {
  kUniformConstant = 0,
  kWorkgroup = 4,
  kCrossWorkgroup = 5,
  kFunctionStorage = 7
};
enum Decoration : uint8_t { kPackedStruct = 10, kNeverWritten = 22 };

absl::Status Damaged(std::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("truncated or damaged SPIR-V: ", what));
}

// Operands past the end read as 0.
struct Instruction {
  uint32_t operator[](size_t index) const {
    return internal::Load<uint32_t>(operands, 4 * index);
  }
  size_t size() const { return operands.size() / 4; }

  uint16_t opcode;
  std::string_view operands;
};

class Reader {
 public:
  absl::Status Read(const Instruction& in);
  absl::StatusOr<SpirvInfo> Finish() &&;

 private:
  // What an id stands for. A size of 0 is unknown.
  struct Entity {
    uint32_t size = 0;
    uint32_t alignment = 1;
    OpenClParameter as_parameter = {};
    uint32_t constant = 0;
    bool packed = false;
    bool never_written = false;
  };

  Entity Get(uint32_t id) const {
    const auto entry = entities_.find(id);
    return entry == entities_.end() ? Entity() : entry->second;
  }
  void DefineValue(uint32_t id, uint64_t size, uint64_t alignment);
  void DefinePointer(const Instruction& in);
  void DefineStruct(const Instruction& in);

  SpirvInfo info_;
  absl::flat_hash_map<uint32_t, Entity> entities_;
  // Indices in info_.kernels, by function, until that is defined.
  absl::flat_hash_map<uint32_t, size_t> entries_;
  SpirvInfo::Kernel* kernel_ = nullptr;  // Being defined.
  bool in_function_ = false;
  bool past_first_function_ = false;
};

void Reader::DefineValue(uint32_t id, uint64_t size, uint64_t alignment) {
  Entity& type = entities_[id];
  type.size = size > INT32_MAX ? 0 : static_cast<uint32_t>(size);
  type.alignment =
      static_cast<uint32_t>(std::clamp<uint64_t>(alignment, 1, 128));
  type.as_parameter = {OpenClParameter::kValue, type.size};
}

void Reader::DefinePointer(const Instruction& in) {
  DefineValue(in[0], info_.address_bits / 8, info_.address_bits / 8);
  OpenClParameter parameter = {OpenClParameter::kPointer, sizeof(void*)};
  if (in[1] == kUniformConstant) parameter.kind = OpenClParameter::kConstant;
  if (in[1] == kWorkgroup) parameter = {OpenClParameter::kLocal, 0};
  // This is how a struct is passed by value.
  if (in[1] == kFunctionStorage)
    parameter = {OpenClParameter::kValue, Get(in[2]).size};
  entities_[in[0]].as_parameter = parameter;
}

void Reader::DefineStruct(const Instruction& in) {
  const bool packed = Get(in[0]).packed;
  const auto round_up = [](uint64_t n, uint64_t to) {
    return (n + to - 1) / to * to;
  };
  uint64_t size = 0;
  uint32_t alignment = 1;
  for (size_t i = 1; i < in.size(); ++i) {
    const Entity member = Get(in[i]);
    if (member.size == 0) return;
    const uint32_t needed = packed ? 1 : member.alignment;
    size = round_up(size, needed) + member.size;
    alignment = std::max(alignment, needed);
  }
  DefineValue(in[0], round_up(size, alignment), alignment);
}

absl::Status Reader::Read(const Instruction& in) {
  switch (in.opcode) {
    case kMemoryModel:
      if (in[1] != kOpenClMemoryModel || in[0] < 1 || in[0] > 2) {
        return absl::InvalidArgumentError(
            "the SPIR-V is a graphics shader, and not for OpenCL");
      }
      info_.address_bits = 32 * in[0];
      break;
    case kEntryPoint: {
      if (in.size() < 3 || past_first_function_)
        return Damaged("an entry point is malformed or out of place");
      if (in[0] != kKernelExecutionModel ||
          !entries_.emplace(in[1], info_.kernels.size()).second)
        break;
      const std::string_view name = in.operands.substr(8);
      info_.kernels.push_back(
          {std::string(name.substr(0, name.find('\0'))), {}});
      break;
    }
    case kDecorate:
      if (in[1] == kPackedStruct) entities_[in[0]].packed = true;
      if (in[1] == kNeverWritten) entities_[in[0]].never_written = true;
      break;
    case kGroupDecorate:
      for (size_t i = 1; i < in.size(); ++i) {
        const Entity group = Get(in[0]);
        entities_[in[i]].packed |= group.packed;
        entities_[in[i]].never_written |= group.never_written;
      }
      break;
    case kTypeInt:
    case kTypeFloat:
      DefineValue(in[0], in[1] / 8, in[1] / 8);
      break;
    case kTypeVector: {
      const uint64_t size =
          uint64_t{Get(in[1]).size} * (in[2] == 3 ? 4 : in[2]);
      DefineValue(in[0], size, size);
      break;
    }
    case kTypeImage:
    case kTypeSampler:
    case kTypeQueue:
    case kTypePipe:
      DefineValue(in[0], sizeof(void*), sizeof(void*));
      break;
    case kTypeArray:
      DefineValue(in[0], uint64_t{Get(in[1]).size} * Get(in[2]).constant,
                  Get(in[1]).alignment);
      break;
    case kTypeStruct:
      DefineStruct(in);
      break;
    case kTypePointer:
    case kTypeForwardPointer:
    case kTypeUntypedPointer:
      DefinePointer(in);
      break;
    case kConstant:
      if (in[3] == 0) entities_[in[1]].constant = in[2];
      break;
    case kVariable:
    case kUntypedVariable:
      info_.stateful |= in[2] == kCrossWorkgroup && !Get(in[1]).never_written;
      break;
    case kFunction:
      in_function_ = past_first_function_ = true;
      kernel_ = nullptr;
      if (const auto entry = entries_.extract(in[1]))
        kernel_ = &info_.kernels[entry.mapped()];
      break;
    case kFunctionParameter:
      if (kernel_ != nullptr)
        kernel_->parameters.push_back(Get(in[0]).as_parameter);
      break;
    case kFunctionEnd:
      in_function_ = false;
      kernel_ = nullptr;
      break;
    default:
      break;
  }
  return absl::OkStatus();
}

absl::StatusOr<SpirvInfo> Reader::Finish() && {
  if (info_.address_bits == 0) return Damaged("it has no memory model");
  if (in_function_) return Damaged("its last function doesn't end");
  if (!entries_.empty()) return Damaged("a kernel isn't defined");
  return std::move(info_);
}

}  // namespace

bool IsSpirv(std::string_view bytes) {
  return internal::Load<uint32_t>(bytes, 0) == kMagic;
}

absl::StatusOr<SpirvInfo> ReadSpirv(std::string_view bytes) {
  SE_RETURN_IF_ERROR(internal::CheckImageSize(bytes));
  if (!IsSpirv(bytes)) {
    return absl::InvalidArgumentError(
        "not SPIR-V: it doesn't start with the little-endian word 0x07230203");
  }
  Reader reader;
  for (size_t offset = kHeaderBytes; offset < bytes.size();) {
    const auto first = internal::Load<uint32_t>(bytes, offset);
    const size_t size = size_t{first >> 16} * 4;
    if (size == 0 || size > bytes.size() - offset)
      return Damaged(
          absl::StrCat("the instruction at byte ", offset, " doesn't fit"));
    SE_RETURN_IF_ERROR(reader.Read(
        {static_cast<uint16_t>(first), bytes.substr(offset + 4, size - 4)}));
    offset += size;
  }
  SE_ASSIGN_OR_RETURN(SpirvInfo info, std::move(reader).Finish());
  const auto version = internal::Load<uint32_t>(bytes, 4);
  info.version = absl::StrCat(version >> 16 & 0xff, ".", version >> 8 & 0xff);
  return info;
}

}  // namespace stream_executor::inline v1::images
