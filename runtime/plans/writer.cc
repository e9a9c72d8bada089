// Writes an Executable as a plan.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "stream_executor/platform/base/exceptions.h"
#include "stream_executor/platform/base/json.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/source/source_image.h"
#include "stream_executor/runtime/internal/contents.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/program.h"
#include "stream_executor/runtime/internal/thunk_access.h"
#include "stream_executor/runtime/plans/internal/numbers.h"
#include "stream_executor/runtime/plans/internal/plan_folder.h"
#include "stream_executor/runtime/plans/internal/reader.h"
#include "stream_executor/runtime/plans/internal/tensor_layouts.h"
#include "stream_executor/runtime/plans/plan.h"

namespace stream_executor::inline v1 {
namespace plans {
namespace {

using internal::Json;
using internal::ThunkAccess;
using internal::WithContext;

absl::Status CantHold(std::string_view what) {
  return absl::FailedPreconditionError(
      absl::StrCat("a plan can't hold ", what));
}

// {"i32": 5}
Json ValueOf(const ScalarValue& value) {
  const std::string text = value.ToString();
  const std::string type = text.substr(0, text.find(' '));
  const std::string literal = text.substr(type.size() + 1);
  if (value.type() == ScalarValue::Type::kBytes) return {{type, literal}};
  if (value.type() != ScalarValue::Type::kFloat) {
    if (literal.starts_with('-'))
      return {{type, static_cast<int64_t>(std::stoll(literal))}};
    return {{type, *value.AsSize()}};
  }
  const double number =
      value.size() == sizeof(float) ? *value.As<float>() : *value.As<double>();
  if (std::isfinite(number)) return {{type, number}};
  // Only bytes keep a NaN's sign and payload.
  if (ParseScalarValue(type, literal).value_or(0) == value)
    return {{type, literal}};
  return ValueOf(ScalarValue::FromBytes(value.data(), value.size()));
}

// JSON would hold other text in place of bytes that aren't UTF-8.
absl::Status CheckUtf8(std::string_view kind, std::string_view text) {
  const auto replacements = [](std::string_view in) {
    return absl::StrReplaceAll(in, {{"\uFFFD", "\uFFFD."}}).size() - in.size();
  };
  if (replacements(Json(text).ToText()) == replacements(text))
    return absl::OkStatus();
  return CantHold(absl::StrCat("the ", kind, " '", absl::CHexEscape(text),
                               "', which isn't UTF-8"));
}

// Whether a label only gives a thunk's place: "thunks[2]" or "steps[2] (copy)".
bool IsPlace(std::string_view label) {
  const std::string_view place = label.substr(0, label.find(' '));
  return place.ends_with(']') &&
         (place.starts_with("thunks[")
              ? place == label
              : place.starts_with("steps[") && label.ends_with(')'));
}

// One entry on each line, so that people can read a plan and compare two.
std::string Section(std::string_view key, std::string_view brackets,
                    const std::vector<std::string>& entries) {
  return absl::StrCat(",\n  \"", key, "\": ", brackets.substr(0, 1),
                      entries.empty() ? "" : "\n    ",
                      absl::StrJoin(entries, ",\n    "),
                      entries.empty() ? "" : "\n  ", brackets.substr(1));
}

std::string Entry(const std::string& name, const Json& value) {
  return absl::StrCat(Json(name).ToText(), ": ", value.ToText());
}

// Gives each item its own name or, if it has none, one made of its number.
absl::StatusOr<std::vector<std::string>> Distinct(
    std::string_view kind, std::vector<std::string> names) {
  std::set<std::string> taken;
  for (const std::string& name : names) {
    SE_RETURN_IF_ERROR(CheckUtf8(kind, name));
    if (!name.empty() && !taken.insert(name).second)
      return CantHold(absl::StrCat("two ", kind, "s named '", name, "'"));
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) continue;
    names[i] = absl::StrCat(kind, i);
    while (!taken.insert(names[i]).second) names[i] += '_';
  }
  return names;
}

class Writer {
 public:
  Writer(const internal::Program& program, PlanFolder& folder)
      : program_(program), folder_(folder) {}

  // The text of plan.json. It adds the other files to the folder.
  absl::StatusOr<std::string> Write() {
    SE_RETURN_IF_ERROR(ChooseNames());
    std::vector<std::string> modules;
    std::vector<std::string> buffers;
    std::vector<std::string> scalars;
    std::vector<std::string> steps;
    // The steps come first, since they may be refused and need no file.
    for (size_t i = 0; i < program_.thunks().size(); ++i) {
      SE_ASSIGN_OR_RETURN(const Json step,
                          StepOf(program_.StepsOfThunk(i).begin));
      steps.push_back(step.ToText());
    }
    for (uint32_t i = 0; i < modules_.size(); ++i) {
      const absl::StatusOr<Json> module = ModuleOf(i);
      SE_RETURN_IF_ERROR(
          WithContext(program_.DescribeModule(i), module.status()));
      modules.push_back(Entry(modules_[i], *module));
    }
    for (uint32_t i = 0; i < buffers_.size(); ++i) {
      const absl::StatusOr<Json> buffer = BufferOf(i);
      SE_RETURN_IF_ERROR(
          WithContext(program_.DescribeAllocation(i), buffer.status()));
      buffers.push_back(Entry(buffers_[i], *buffer));
    }
    for (size_t i = 0; i < scalars_.size(); ++i)
      scalars.push_back(
          Entry(scalars_[i], ValueOf(program_.scalar_defaults()[i])));
    return absl::StrCat(
        "{\n  \"version\": 1", Section("modules", "{}", modules),
        Section("buffers", "{}", buffers), Section("scalars", "{}", scalars),
        Section("steps", "[]", steps), "\n}\n");
  }

 private:
  absl::Status ChooseNames() {
    // Nothing looks a module up by its name, so a repeated one is just dropped.
    std::set<std::string_view> seen;
    for (const auto& module : program_.modules())
      modules_.push_back(seen.insert(module.name).second ? module.name : "");
    for (const auto& allocation : program_.allocations())
      buffers_.push_back(allocation.name());
    scalars_.assign(program_.scalar_names().begin(),
                    program_.scalar_names().end());
    SE_ASSIGN_OR_RETURN(modules_, Distinct("module", modules_));
    SE_ASSIGN_OR_RETURN(buffers_, Distinct("buffer", buffers_));
    SE_ASSIGN_OR_RETURN(scalars_, Distinct("scalar", scalars_));
    return absl::OkStatus();
  }

  absl::StatusOr<Json> ModuleOf(uint32_t index) {
    SE_ASSIGN_OR_RETURN(
        const MultiModuleLoaderSpec spec,
        internal::SelfContained(program_.modules()[index].spec));
    Json functions = Json::Object();
    for (const auto& [name, parameters, convention, address] :
         spec.host_functions()) {
      SE_RETURN_IF_ERROR(CheckUtf8("function", name));
      if (address != nullptr)
        return CantHold(absl::StrCat("function '", name,
                                     "', which was given by its address"));
      if (convention > HostConvention::kXla)
        return CantHold("an unknown convention");
      functions.Set(
          name,
          {{"parameters", parameters},
           {"convention", kConventionNames[static_cast<size_t>(convention)]}});
    }
    for (const std::string& option : spec.compiler_options())
      SE_RETURN_IF_ERROR(CheckUtf8("option", option));
    std::map<std::string, std::vector<std::string>> files;
    for (const ImageSpec& image : spec.images()) {
      SE_ASSIGN_OR_RETURN(
          files[image.format].emplace_back(),
          folder_.Add(modules_[index], image.format,
                      [&](auto take) { return take(image.bytes.view()); }));
    }
    Json module = Json::Object();
    for (const auto& [format, names] : files)
      module.Set(format, names.size() == 1 ? Json(names[0]) : Json(names));
    if (!spec.compiler_options().empty())
      module.Set("options", spec.compiler_options());
    if (!spec.host_functions().empty())
      module.Set("functions", std::move(functions));
    return module;
  }

  absl::StatusOr<std::string> AddArray(const std::string& name,
                                       const ArrayType& type,
                                       const Contents& contents) {
    SE_ASSIGN_OR_RETURN(const uint64_t size, type.ByteSize());
    return folder_.Add(name, "npy", [&](auto take) {
      SE_RETURN_IF_ERROR(take(NpyHeader(type)));
      return internal::ForEachPiece(
          contents, size,
          [&](uint64_t, std::string_view piece) { return take(piece); });
    });
  }

  absl::StatusOr<Json> BufferOf(uint32_t index) {
    const auto& [kind, info, symbol] = program_.Declared(index);
    const uint64_t size = symbol.contents
                              ? symbol.contents->size()
                              : program_.allocations()[index].size();
    Json buffer = Json::Object();
    ArrayType type = {kUint8, {size}};
    if (!info.dtype.empty()) {
      SE_ASSIGN_OR_RETURN(type.dtype, FindDType(info.dtype));
      type.shape = info.shape;
      buffer.Set("dtype", info.dtype);
      buffer.Set("shape", info.shape);
    }
    if (size != BufferAllocation::kRest) {
      if (type.ByteSize().value_or(UINT64_MAX) != size)
        return absl::InvalidArgumentError(
            absl::StrCat("it has ", size, " bytes, which isn't the size of ",
                         type.ToString()));
      if (info.dtype.empty()) buffer.Set("bytes", size);
    } else if (info.dtype.empty() && (info.initial || info.expected)) {
      return CantHold("the contents of a symbol that has no dtype");
    }
    if (kind == BufferKind::kSymbol) {
      SE_RETURN_IF_ERROR(CheckUtf8("symbol", symbol.symbol));
      buffer.Set("module", modules_[symbol.module.index]);
      buffer.Set("symbol", symbol.symbol);
    }
    if (kind == BufferKind::kScratch) buffer.Set("scratch", true);
    if (const Contents initial =
            symbol.contents ? ContentsOf(*symbol.contents) : info.initial) {
      SE_ASSIGN_OR_RETURN(const std::string file,
                          AddArray(buffers_[index], type, initial));
      buffer.Set("file", file);
    }
    if (kind == BufferKind::kConstant || symbol.constant)
      buffer.Set("constant", true);
    if (info.expected) {
      SE_ASSIGN_OR_RETURN(
          const std::string file,
          AddArray(buffers_[index] + "_expected", type, info.expected));
      buffer.Set("expect", file);
      buffer.Set("rtol", info.rtol);
      buffer.Set("atol", info.atol);
    }
    return buffer;
  }

  Json SizeOf(uint64_t size, const std::optional<Scalar>& scalar) const {
    return scalar ? ArgumentOf(*scalar).value() : Json(size);
  }

  template <typename Dim>
  Json SizesOf(const Dim& dim,
               const std::array<std::optional<Scalar>, 3>& scalars = {}) const {
    std::vector<Json> sizes = {SizeOf(dim.x, scalars[0]),
                               SizeOf(dim.y, scalars[1]),
                               SizeOf(dim.z, scalars[2])};
    sizes.resize(dim.z != 1 || scalars[2]   ? 3
                 : dim.y != 1 || scalars[1] ? 2
                                            : 1);
    return sizes;
  }

  absl::StatusOr<Json> ArgumentOf(const BufferUse& use) const {
    const BufferAllocation::Slice& slice = use.slice;
    Json json = {{use.access == MemoryAccess::kRead ? "read"
                  : use.overwrites                  ? "overwrite"
                                                    : "write",
                  buffers_[slice.index()]}};
    const bool is_whole =
        slice.offset() == 0 &&
        slice.size() == program_.allocations()[slice.index()].size();
    if (const auto& window = slice.window()) {
      if (!is_whole || window->stride != 1)
        return CantHold(
            "a moving slice with a stride, or within part of a buffer");
      json.Set("offset", SizeOf(0, window->position));
      if (window->size != BufferAllocation::kRest)
        json.Set("bytes", window->size);
    } else if (!is_whole) {
      json.Set("offset", slice.offset());
      if (slice.size() != BufferAllocation::kRest)
        json.Set("bytes", slice.size());
    }
    return json;
  }
  absl::StatusOr<Json> ArgumentOf(Scalar scalar) const {
    return Json{{"scalar", scalars_[scalar.index]}};
  }
  static absl::StatusOr<Json> ArgumentOf(std::nullptr_t) { return Json(); }
  static absl::StatusOr<Json> ArgumentOf(const ScalarValue& value) {
    return ValueOf(value);
  }
  static absl::StatusOr<Json> ArgumentOf(LocalMemory local) {
    return Json{{"local", local.bytes}};
  }
  absl::StatusOr<Json> ArgumentOf(
      const std::shared_ptr<const ComputedArgument>& computed) const {
    const auto* map = computed->compute.target<TensorMapArgument>();
    if (map == nullptr) return CantHold("a computed argument");
    SE_ASSIGN_OR_RETURN(Json tensor, ArgumentOf(map->tensor));
    Json json = {{"tensor_map", std::move(tensor)}};
    SE_RETURN_IF_ERROR(WriteTensorLayout(map->layout, json));
    return json;
  }

  absl::StatusOr<Json> ActionOf(const KernelThunk& launch) const {
    SE_RETURN_IF_ERROR(CheckUtf8("kernel", launch.kernel_name()));
    const LaunchDimensions& dims = launch.launch_dimensions();
    const ScalarDimensions& scalars = ThunkAccess::Scalars(launch);
    Json step = {
        {"module", modules_[ThunkAccess::Module(launch).index]},
        {"kernel", launch.kernel_name()},
        {"grid", SizesOf(dims.blocks, {scalars.blocks_x, scalars.blocks_y,
                                       scalars.blocks_z})},
        {"block", SizesOf(dims.threads, {scalars.threads_x, scalars.threads_y,
                                         scalars.threads_z})}};
    if (dims.shared_bytes != 0 || scalars.shared_bytes)
      step.Set("shared_bytes", SizeOf(dims.shared_bytes, scalars.shared_bytes));
    if (dims.cluster != ClusterDim())
      step.Set("cluster", SizesOf(dims.cluster));
    if (dims.cooperative) step.Set("cooperative", true);
    Json arguments = Json::List();
    for (const KernelArgument& argument : ThunkAccess::Arguments(launch)) {
      SE_ASSIGN_OR_RETURN(
          Json json,
          std::visit([&](const auto& value) { return this->ArgumentOf(value); },
                     ThunkAccess::Value(argument)));
      if (const uint32_t divisor = ThunkAccess::Divisor(argument); divisor != 1)
        json = Json{{"multiple_of", divisor}, {"argument", std::move(json)}};
      arguments.Append(std::move(json));
    }
    step.Set("args", std::move(arguments));
    return step;
  }

  absl::StatusOr<Json> ActionOf(const CopyThunk& copy) const {
    SE_ASSIGN_OR_RETURN(Json source,
                        ArgumentOf(Read(ThunkAccess::Source(copy))));
    SE_ASSIGN_OR_RETURN(
        Json destination,
        ArgumentOf(stream_executor::Write(ThunkAccess::Destination(copy))));
    return Json{{"copy", std::move(source)}, {"to", std::move(destination)}};
  }

  absl::StatusOr<Json> ActionOf(const FillThunk& fill) const {
    SE_ASSIGN_OR_RETURN(
        Json destination,
        ArgumentOf(stream_executor::Write(ThunkAccess::Destination(fill))));
    return Json{{"fill", std::move(destination)},
                {"value", ValueOf(ThunkAccess::Pattern(fill))}};
  }

  // Of a loop or a branch, without its bodies.
  absl::StatusOr<Json> ActionOf(const internal::Step& step) const {
    if (step.is_user_thunk()) return CantHold("a user's thunk");
    if (step.control != nullptr) {
      SE_ASSIGN_OR_RETURN(Json flag, ArgumentOf(Read(step.control->flag())));
      return Json{{step.thunk->kind() == Thunk::kWhile ? "while" : "if",
                   std::move(flag)}};
    }
    if (step.thunk->kind() == Thunk::kKernel)
      return ActionOf(static_cast<const KernelThunk&>(*step.thunk));
    if (step.thunk->kind() == Thunk::kCopy)
      return ActionOf(static_cast<const CopyThunk&>(*step.thunk));
    return ActionOf(static_cast<const FillThunk&>(*step.thunk));
  }

  absl::Status AddBody(std::string_view key, internal::StepRange body,
                       Json& step) const {
    Json steps = Json::List();
    for (uint32_t i = body.begin; i < body.end; i = program_.steps()[i].end) {
      SE_ASSIGN_OR_RETURN(Json inner, StepOf(i));
      steps.Append(std::move(inner));
    }
    step.Set(key, std::move(steps));
    return absl::OkStatus();
  }

  absl::StatusOr<Json> StepOf(uint32_t index) const {
    const internal::Step& step = program_.steps()[index];
    absl::StatusOr<Json> json = ActionOf(step);
    SE_RETURN_IF_ERROR(WithContext(*step.thunk, json.status()));
    // The reader gives each step its place again.
    if (!IsPlace(step.thunk->label())) json->Set("label", step.thunk->label());
    if (step.control != nullptr)
      SE_RETURN_IF_ERROR(AddBody("steps", step.body, *json));
    if (step.else_body.begin != step.else_body.end)
      SE_RETURN_IF_ERROR(AddBody("else", step.else_body, *json));
    return json;
  }

  const internal::Program& program_;
  PlanFolder& folder_;
  // Their names in the plan.
  std::vector<std::string> modules_;
  std::vector<std::string> buffers_;
  std::vector<std::string> scalars_;
};

}  // namespace
}  // namespace plans

absl::Status SavePlan(const Executable& executable, FilePath folder) {
  return internal::CatchOutOfMemory([&] {
    plans::PlanFolder files{std::string(folder.view())};
    SE_RETURN_IF_ERROR(files.Open());
    SE_ASSIGN_OR_RETURN(
        const std::string text,
        plans::Writer(internal::Program::Of(executable), files).Write());
    // The reader knows the format's limits.
    const absl::Status status =
        plans::ParsePlan(text, files.plan_path(), {.plugin_formats = true})
            .status();
    if (!status.ok())
      return plans::CantHold(
          absl::StrCat("this executable: ", status.message()));
    return files.Commit(text);
  });
}

}  // namespace stream_executor::inline v1
