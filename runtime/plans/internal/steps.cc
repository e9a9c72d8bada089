// Reads a plan's steps.

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/plans/internal/numbers.h"
#include "stream_executor/runtime/plans/internal/sections.h"
#include "stream_executor/runtime/plans/internal/tensor_layouts.h"

namespace stream_executor::inline v1::plans {
namespace {

using Slice = BufferAllocation::Slice;
constexpr uint64_t kRest = BufferAllocation::kRest;

// Counts before anything is built, so that a refusal takes little memory.
size_t CountSteps(std::optional<JsonValue> list) {
  if (!list || list->kind() != JsonValue::Kind::kArray) return 0;
  const absl::StatusOr<std::vector<JsonValue>> steps = list->AsArray();
  if (!steps.ok()) return 0;
  size_t count = steps->size();
  for (const JsonValue step : *steps)
    count += CountSteps(step.Find("steps")) + CountSteps(step.Find("else"));
  return count;
}

class StepReader {
 public:
  explicit StepReader(PlanDraft& draft)
      : draft_(draft), launched_(draft.plan.modules.size()) {
    const absl::Span<const std::string_view> types = ScalarTypeNames();
    argument_keys_.insert(argument_keys_.end(), types.begin(), types.end());
  }

  absl::StatusOr<std::vector<Plan::Step>> ReadList(JsonValue list,
                                                   std::string_view place) {
    SE_ASSIGN_OR_RETURN(const std::vector<JsonValue> values, list.AsArray());
    std::vector<Plan::Step> steps;
    steps.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      steps.push_back({absl::StrCat(place, "[", i, "]"), Plan::Launch()});
      SE_RETURN_IF_ERROR(ReadStep(values[i], steps[i]));
    }
    return steps;
  }

  bool Launched(ModuleId module) const { return launched_[module.index]; }

 private:
  absl::Status ReadStep(JsonValue value, Plan::Step& step) {
    if (const auto label = value.Find("label")) {
      SE_ASSIGN_OR_RETURN(step.label, ReadCString(*label));
    }
    if (value.Find("kernel") || value.Find("module")) {
      SE_ASSIGN_OR_RETURN(step.action, ReadLaunch(value));
    } else if (value.Find("copy")) {
      SE_ASSIGN_OR_RETURN(step.action, ReadCopy(value));
    } else if (value.Find("fill")) {
      SE_ASSIGN_OR_RETURN(step.action, ReadFill(value));
    } else if (value.Find("while") || value.Find("if")) {
      SE_ASSIGN_OR_RETURN(step.action, ReadControl(value, step.place));
    } else {
      SE_RETURN_IF_ERROR(
          value.CheckKeys({"kernel", "copy", "fill", "while", "if", "to",
                           "value", "steps", "else", "label"}));
      return value.Error(
          "a step needs one of 'kernel', 'copy', 'fill', 'while' and 'if'");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Scalar> ReadScalarName(JsonValue value) const {
    SE_RETURN_IF_ERROR(value.CheckKeys({"scalar"}));
    SE_ASSIGN_OR_RETURN(const JsonValue name, value.Get("scalar"));
    SE_ASSIGN_OR_RETURN(const uint32_t index, draft_.scalars.Find(name));
    return Scalar{index};
  }

  // Sets `size` or, where one is allowed, `scalar`.
  absl::Status ReadSizeOrScalar(JsonValue value, uint64_t& size,
                                std::optional<Scalar>* scalar) const {
    if (scalar == nullptr || value.kind() != JsonValue::Kind::kObject) {
      SE_ASSIGN_OR_RETURN(size, ReadSize(value));
      return absl::OkStatus();
    }
    SE_ASSIGN_OR_RETURN(*scalar, ReadScalarName(value));
    const Plan::NamedScalar& named = draft_.plan.scalars[(*scalar)->index];
    if (named.value.type() == ScalarValue::Type::kSigned ||
        named.value.type() == ScalarValue::Type::kUnsigned) {
      return absl::OkStatus();
    }
    return value.Error(absl::StrCat("a size must be an integer, and scalar '",
                                    named.name, "' is ", named.type));
  }

  template <typename Dim>
  absl::Status ReadDim(
      JsonValue value, Dim& dim,
      std::array<std::optional<Scalar>*, 3> scalars = {}) const {
    std::vector<JsonValue> sizes = {value};
    if (value.kind() == JsonValue::Kind::kArray) {
      SE_ASSIGN_OR_RETURN(sizes, value.AsArray());
    }
    if (sizes.empty() || sizes.size() > 3) {
      return value.Error(
          absl::StrCat("expected 1 to 3 sizes, but found ", sizes.size()));
    }
    const std::array<uint64_t*, 3> axes = {&dim.x, &dim.y, &dim.z};
    for (size_t i = 0; i < sizes.size(); ++i)
      SE_RETURN_IF_ERROR(ReadSizeOrScalar(sizes[i], *axes[i], scalars[i]));
    return absl::OkStatus();
  }

  absl::StatusOr<BufferUse> ReadUse(JsonValue value) {
    SE_RETURN_IF_ERROR(
        value.CheckKeys({"read", "write", "overwrite", "offset", "bytes"}));
    const std::optional<JsonValue> read = value.Find("read");
    const std::optional<JsonValue> overwrite = value.Find("overwrite");
    const std::optional<JsonValue> write =
        overwrite ? overwrite : value.Find("write");
    if (read.has_value() == write.has_value() ||
        (overwrite && value.Find("write")))
      return value.Error(
          "a slice needs either 'read' or 'write', or else 'overwrite'");
    SE_ASSIGN_OR_RETURN(const uint32_t index,
                        draft_.buffers.Find(read ? *read : *write));
    Plan::Buffer& buffer = draft_.plan.buffers[index];
    if (write && buffer.constant) {
      return value.Error(
          absl::StrCat("buffer '", buffer.name, "' is declared constant"));
    }
    buffer.written |= write.has_value();

    uint64_t offset = 0;
    uint64_t size = kRest;
    std::optional<Scalar> position;
    if (const auto given = value.Find("offset"))
      SE_RETURN_IF_ERROR(ReadSizeOrScalar(*given, offset, &position));
    if (const auto given = value.Find("bytes")) {
      SE_ASSIGN_OR_RETURN(size, ReadSize(*given));
    }
    // Both are below 2^63, so the sum can't overflow.
    if (offset + (size == kRest ? 0 : size) > buffer.size) {
      return value.Error(absl::StrCat(
          "the slice ",
          size == kRest ? "" : absl::StrCat("of ", size, " bytes "),
          "at offset ", offset, " is out of range: buffer '", buffer.name,
          "' has ", buffer.size, " bytes"));
    }
    const BufferAllocation allocation(index, buffer.size);
    return BufferUse{position ? Slice(allocation).At(*position, size)
                              : Slice(allocation, offset, size),
                     read ? MemoryAccess::kRead : MemoryAccess::kWrite,
                     overwrite.has_value()};
  }

  absl::StatusOr<Slice> ReadSlice(JsonValue step, std::string_view key,
                                  MemoryAccess needed) {
    SE_ASSIGN_OR_RETURN(const JsonValue value, step.Get(key));
    SE_ASSIGN_OR_RETURN(const BufferUse use, ReadUse(value));
    if (needed == MemoryAccess::kWrite && use.access != needed)
      return value.Error("the step writes this slice, so it needs 'write'");
    return use.slice;
  }

  absl::StatusOr<Plan::Argument> ReadArgument(JsonValue value) {
    if (value.kind() == JsonValue::Kind::kNull) return Plan::Argument(nullptr);
    if (value.kind() != JsonValue::Kind::kObject) {
      return value.Error(
          R"(an argument is a slice such as {"read": "x"}, a value with its )"
          R"(type such as {"i32": 5}, {"scalar": "n"}, or null)");
    }
    if (const auto tensor = value.Find("tensor_map")) {
      SE_ASSIGN_OR_RETURN(const BufferUse use, ReadUse(*tensor));
      SE_ASSIGN_OR_RETURN(TensorLayout layout, ReadTensorLayout(value));
      return std::make_shared<const TensorMapArgument>(
          TensorMapArgument{use, std::move(layout)});
    }
    SE_RETURN_IF_ERROR(value.CheckKeys(argument_keys_));
    if (value.Find("read") || value.Find("write") || value.Find("overwrite") ||
        value.Find("offset") || value.Find("bytes")) {
      return ReadUse(value);
    }
    if (value.Find("scalar")) return ReadScalarName(value);
    if (const auto local = value.Find("local")) {
      SE_RETURN_IF_ERROR(value.CheckKeys({"local"}));
      SE_ASSIGN_OR_RETURN(const uint64_t bytes, ReadSize(*local));
      return LocalMemory{bytes};
    }
    SE_ASSIGN_OR_RETURN(Plan::NamedScalar literal, ReadTypedValue(value));
    return Plan::Argument(std::move(literal.value));
  }

  absl::Status AddArgument(JsonValue value, Plan::Launch& launch) {
    if (const auto divisor = value.Find("multiple_of")) {
      SE_RETURN_IF_ERROR(value.CheckKeys({"multiple_of", "argument"}));
      SE_ASSIGN_OR_RETURN(const uint64_t size, ReadSize(*divisor));
      if (!std::has_single_bit(size) || size > UINT32_MAX)
        return divisor->Error("expected a power of two below 2^32");
      launch.divisors.emplace_back(launch.arguments.size(), size);
      SE_ASSIGN_OR_RETURN(value, value.Get("argument"));
    }
    SE_ASSIGN_OR_RETURN(launch.arguments.emplace_back(), ReadArgument(value));
    return absl::OkStatus();
  }

  absl::Status ReadDimensions(JsonValue step, Plan::Launch& launch) const {
    LaunchDimensions& dims = launch.dims;
    ScalarDimensions& scalars = launch.scalar_dims;
    SE_ASSIGN_OR_RETURN(const JsonValue grid, step.Get("grid"));
    SE_RETURN_IF_ERROR(
        ReadDim(grid, dims.blocks,
                {&scalars.blocks_x, &scalars.blocks_y, &scalars.blocks_z}));
    SE_ASSIGN_OR_RETURN(const JsonValue block, step.Get("block"));
    SE_RETURN_IF_ERROR(
        ReadDim(block, dims.threads,
                {&scalars.threads_x, &scalars.threads_y, &scalars.threads_z}));
    if (const auto shared = step.Find("shared_bytes")) {
      SE_RETURN_IF_ERROR(
          ReadSizeOrScalar(*shared, dims.shared_bytes, &scalars.shared_bytes));
    }
    if (const auto cluster = step.Find("cluster"))
      SE_RETURN_IF_ERROR(ReadDim(*cluster, dims.cluster));
    if (const auto cooperative = step.Find("cooperative")) {
      SE_ASSIGN_OR_RETURN(dims.cooperative, cooperative->AsBool());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Plan::Launch> ReadLaunch(JsonValue step) {
    SE_RETURN_IF_ERROR(
        step.CheckKeys({"module", "kernel", "grid", "block", "args",
                        "shared_bytes", "cluster", "cooperative", "label"}));
    Plan::Launch launch;
    SE_ASSIGN_OR_RETURN(const JsonValue module, step.Get("module"));
    SE_ASSIGN_OR_RETURN(launch.module.index, draft_.modules.Find(module));
    launched_[launch.module.index] = true;
    SE_ASSIGN_OR_RETURN(const JsonValue kernel, step.Get("kernel"));
    SE_ASSIGN_OR_RETURN(launch.kernel, ReadCString(kernel));
    SE_RETURN_IF_ERROR(ReadDimensions(step, launch));
    if (const auto list = step.Find("args")) {
      SE_ASSIGN_OR_RETURN(const auto values, list->AsArray(kMaxArguments));
      launch.arguments.reserve(values.size());
      for (const JsonValue value : values)
        SE_RETURN_IF_ERROR(AddArgument(value, launch));
    }
    return launch;
  }

  absl::StatusOr<Plan::Copy> ReadCopy(JsonValue step) {
    SE_RETURN_IF_ERROR(step.CheckKeys({"copy", "to", "label"}));
    Plan::Copy copy;
    SE_ASSIGN_OR_RETURN(copy.source,
                        ReadSlice(step, "copy", MemoryAccess::kRead));
    SE_ASSIGN_OR_RETURN(copy.destination,
                        ReadSlice(step, "to", MemoryAccess::kWrite));
    return copy;
  }

  absl::StatusOr<Plan::Fill> ReadFill(JsonValue step) {
    SE_RETURN_IF_ERROR(step.CheckKeys({"fill", "value", "label"}));
    SE_ASSIGN_OR_RETURN(const Slice destination,
                        ReadSlice(step, "fill", MemoryAccess::kWrite));
    SE_ASSIGN_OR_RETURN(const JsonValue value, step.Get("value"));
    SE_ASSIGN_OR_RETURN(Plan::NamedScalar pattern, ReadTypedValue(value));
    return Plan::Fill{destination, std::move(pattern.value)};
  }

  absl::StatusOr<Plan::Control> ReadControl(JsonValue step,
                                            const std::string& place) {
    Plan::Control control = {.repeats = step.Find("while").has_value()};
    SE_RETURN_IF_ERROR(control.repeats
                           ? step.CheckKeys({"while", "steps", "label"})
                           : step.CheckKeys({"if", "steps", "else", "label"}));
    SE_ASSIGN_OR_RETURN(
        control.flag,
        ReadSlice(step, control.repeats ? "while" : "if", MemoryAccess::kRead));
    SE_ASSIGN_OR_RETURN(const JsonValue body, step.Get("steps"));
    SE_ASSIGN_OR_RETURN(control.body, ReadList(body, place + ".steps"));
    if (const auto other = step.Find("else")) {
      SE_ASSIGN_OR_RETURN(control.else_body, ReadList(*other, place + ".else"));
    }
    return control;
  }

  PlanDraft& draft_;
  std::vector<bool> launched_;  // By module.
  std::vector<std::string_view> argument_keys_ = {
      "read",   "write", "overwrite",  "offset",     "bytes",
      "scalar", "local", "tensor_map", "multiple_of"};
};

}  // namespace

absl::Status ReadSteps(JsonValue value, PlanDraft& draft) {
  if (const size_t count = CountSteps(value); count > kMaxSteps) {
    return value.Error(absl::StrCat("there are ", count,
                                    " steps, and the limit is ", kMaxSteps));
  }
  StepReader reader(draft);
  SE_ASSIGN_OR_RETURN(draft.plan.steps, reader.ReadList(value, "steps"));
  for (Plan::Buffer& buffer : draft.plan.buffers) {
    buffer.written |= buffer.symbol && !buffer.symbol->constant &&
                      reader.Launched(buffer.symbol->module);
  }
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1::plans
