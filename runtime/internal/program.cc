#include "stream_executor/runtime/internal/program.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/suggestions.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/limits.h"
#include "stream_executor/runtime/internal/thunk_access.h"
#include "stream_executor/runtime/internal/thunk_casts.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr uint64_t kRest = BufferAllocation::kRest;

std::string Describe(std::string_view kind, std::string_view name,
                     uint32_t index) {
  return name.empty() ? absl::StrCat(kind, " ", index)
                      : absl::StrCat(kind, " '", name, "'");
}

absl::Status CheckDeclared(std::string_view kind, uint32_t index,
                           size_t count) {
  if (index < count) return absl::OkStatus();
  return absl::InvalidArgumentError(
      index == UINT32_MAX
          ? absl::StrCat("it names no ", kind, ": one was left unset")
          : absl::StrCat("it names ", kind, " ", index,
                         ", but the executable declares only ", count));
}

absl::StatusOr<uint32_t> FindName(std::string_view kind, const auto& indices,
                                  std::string_view name) {
  if (const auto found = indices.find(name); found != indices.end())
    return found->second;
  std::vector<std::string_view> names;
  for (const auto& [known, index] : indices) names.push_back(known);
  std::ranges::sort(names);
  return absl::NotFoundError(absl::StrCat("the executable has no ", kind, " '",
                                          name, "'",
                                          SuggestNames(name, names)));
}

}  // namespace

Program::Program(ExecutableSpec spec)
    : spec_(std::move(spec)),
      usage_(allocations().size()),
      users_(context_input() + 1) {
  for (const BufferAllocation& allocation : allocations()) {
    if (!allocation.name().empty())
      allocation_indices_.emplace(allocation.name(), allocation.index());
  }
  for (uint32_t i = 0; i < scalar_names().size(); ++i)
    scalar_indices_.emplace(scalar_names()[i], i);
}

absl::StatusOr<uint32_t> Program::FindAllocation(std::string_view name) const {
  return FindName("buffer", allocation_indices_, name);
}

absl::StatusOr<uint32_t> Program::FindScalar(std::string_view name) const {
  return FindName("scalar", scalar_indices_, name);
}

absl::StatusOr<std::shared_ptr<const Program>> Program::Create(
    ExecutableSpec spec) {
  std::shared_ptr<Program> program(new Program(std::move(spec)));
  SE_RETURN_IF_ERROR(program->AdoptLoadedKernels(program->thunks(), 0));
  SE_RETURN_IF_ERROR(program->CheckDeclarations());
  program->steps_.reserve(program->thunks().size());
  SE_RETURN_IF_ERROR(
      program->AddSteps(program->thunks(), "thunks", 0).status());
  return program;
}

std::string Program::DescribeAllocation(uint32_t index) const {
  return Describe("buffer", allocations()[index].name(), index);
}

std::string Program::DescribeModule(uint32_t index) const {
  return Describe("module", modules()[index].name, index);
}

std::string Program::DescribeScalar(uint32_t index) const {
  return Describe("scalar", spec_.scalar_names_[index], index);
}

absl::Status Program::CheckSlicesOf(uint32_t allocation, uint64_t size) const {
  for (const uint32_t index : users_[allocation]) {
    const Step& step = steps_[index];
    for (const BufferUse& use : step.uses.buffers) {
      if (use.slice.index() != allocation) continue;
      SE_RETURN_IF_ERROR(
          WithContext(*step.thunk, CheckBounds(use.slice, size)));
    }
  }
  return absl::OkStatus();
}

absl::Status Program::AdoptLoadedKernels(const ThunkSequence& thunks,
                                         int depth) {
  for (const std::unique_ptr<Thunk>& thunk : thunks) {
    if (thunk == nullptr || depth > kMaxNesting)
      continue;  // AddSteps reports these.
    if (const ControlThunk* control = AsControl(*thunk)) {
      SE_RETURN_IF_ERROR(AdoptLoadedKernels(control->body(), depth + 1));
      SE_RETURN_IF_ERROR(AdoptLoadedKernels(control->else_body(), depth + 1));
    } else if (thunk->kind() == Thunk::kKernel &&
               AsCommand(*thunk) != nullptr) {
      auto& launch = static_cast<KernelThunk&>(*thunk);
      const auto kernel =
          std::exchange(ThunkAccess::LoadedKernel(launch), nullptr);
      SE_RETURN_IF_ERROR(
          WithContext(absl::StrCat("kernel '", launch.kernel_name(), "'"),
                      kernel.status()));
      if (*kernel == nullptr) continue;
      ThunkAccess::Module(launch) =
          spec_.AddLoadedModule((*kernel)->demangled_name(),
                                *(*kernel)->parent(), (*kernel)->module());
    }
  }
  return absl::OkStatus();
}

absl::Status Program::CheckDeclarations() const {
  SE_RETURN_IF_ERROR(spec_.error_);
  if (allocations().size() > kMaxDeclarations ||
      scalar_defaults().size() > kMaxDeclarations) {
    return absl::InvalidArgumentError(
        absl::StrCat("an executable may have at most ", kMaxDeclarations,
                     " buffers, and as many scalars"));
  }
  for (uint32_t i = 0; i < allocations().size(); ++i) {
    absl::Status status;
    if (const SymbolSpec* symbol = Symbol(i)) {
      status = CheckDeclared("module", symbol->module.index, modules().size());
    } else if (allocations()[i].size() == kRest) {
      status = absl::InvalidArgumentError("only a symbol's size may be kRest");
    }
    if (!status.ok()) return Prefixed(DescribeAllocation(i), status);
  }
  return absl::OkStatus();
}

absl::StatusOr<StepRange> Program::AddSteps(const ThunkSequence& thunks,
                                            const std::string& path,
                                            int depth) {
  const uint32_t begin = all_steps().end;
  size_t position = 0;
  for (const std::unique_ptr<Thunk>& thunk : thunks) {
    const std::string place = absl::StrCat(path, "[", position++, "]");
    if (thunk == nullptr)
      return absl::InvalidArgumentError(place + ": the thunk is null");
    if (thunk->label().empty()) thunk->set_label(place);

    const uint32_t index = all_steps().end;
    const ControlThunk* control = AsControl(*thunk);
    if (depth == 0) outermost_.push_back(index);
    steps_.push_back({.thunk = thunk.get(),
                      .command = AsCommand(*thunk),
                      .control = control});
    SE_RETURN_IF_ERROR(WithContext(*thunk, AddUses(index)));
    if (control != nullptr) {
      if (depth == kMaxNesting) {
        return WithContext(*thunk, absl::InvalidArgumentError(absl::StrCat(
                                       "loops and branches nest more than ",
                                       kMaxNesting, " deep")));
      }
      SE_ASSIGN_OR_RETURN(
          steps_[index].body,
          AddSteps(control->body(), place + ".body", depth + 1));
      SE_ASSIGN_OR_RETURN(
          steps_[index].else_body,
          AddSteps(control->else_body(), place + ".else_body", depth + 1));
    }
    steps_[index].end = all_steps().end;
  }
  return StepRange{begin, all_steps().end};
}

absl::Status Program::AddUses(uint32_t index) {
  Step& step = steps_[index];
  if (step.control != nullptr) {
    step.uses.buffers = {Read(step.control->flag())};
  } else {
    SE_RETURN_IF_ERROR(CallUser([&] {
      step.uses = step.thunk->uses();
      return absl::OkStatus();
    }));
  }
  has_promises_ |= step.uses.workspace_bytes != 0;
  for (const BufferUse& use : step.uses.buffers)
    SE_RETURN_IF_ERROR(AddBufferUse(index, use));
  for (const Scalar scalar : step.uses.scalars)
    SE_RETURN_IF_ERROR(AddScalarUse(index, scalar));
  for (const ModuleId module : step.uses.modules)
    SE_RETURN_IF_ERROR(CheckDeclared("module", module.index, modules().size()));
  if (step.command != nullptr ? step.command->calls_user()
                              : step.uses.capturable)
    AddUser(index, context_input());

  if (step.command != nullptr) return step.command->Validate();
  if (step.control != nullptr) return step.control->Validate();
  return absl::OkStatus();
}

absl::Status Program::AddBufferUse(uint32_t index, const BufferUse& use) {
  const BufferAllocation::Slice& slice = use.slice;
  const uint32_t allocation = slice.index();
  SE_RETURN_IF_ERROR(CheckDeclared("buffer", allocation, allocations().size()));
  SE_RETURN_IF_ERROR(CheckBounds(slice, allocations()[allocation].size()));
  AddUser(index, allocation);
  usage_[allocation].used = true;
  has_promises_ |=
      use.overwrites || Declared(allocation).kind == BufferKind::kScratch;
  if (use.overwrites && use.access != MemoryAccess::kWrite)
    return absl::InvalidArgumentError("a use can't both be Read and overwrite");
  if (use.access == MemoryAccess::kWrite) {
    usage_[allocation].overwritten |= use.overwrites;
    usage_[allocation].written = true;
    if (const DeclaredBuffer& declared = Declared(allocation);
        declared.kind == BufferKind::kConstant || declared.symbol.constant) {
      return absl::InvalidArgumentError(
          absl::StrCat("it writes ", DescribeAllocation(allocation),
                       ", which is a constant"));
    }
  }
  if (!slice.window()) return absl::OkStatus();

  const Scalar position = slice.window()->position;
  SE_RETURN_IF_ERROR(AddScalarUse(index, position));
  const ScalarValue& value = scalar_defaults()[position.index];
  if (value.type() == ScalarValue::Type::kSigned ||
      value.type() == ScalarValue::Type::kUnsigned)
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a slice's position must be an integer, but ",
                   DescribeScalar(position.index), " is ", value.ToString()));
}

absl::Status Program::AddScalarUse(uint32_t index, Scalar scalar) {
  SE_RETURN_IF_ERROR(
      CheckDeclared("scalar", scalar.index, scalar_defaults().size()));
  AddUser(index, InputOfScalar(scalar.index));
  return absl::OkStatus();
}

void Program::AddUser(uint32_t index, uint32_t input) {
  std::vector<uint32_t>& users = users_[input];
  if (users.empty() || users.back() != index) users.push_back(index);
}

absl::Status Program::CheckBounds(const BufferAllocation::Slice& slice,
                                  uint64_t size) const {
  const uint64_t offset = slice.offset();
  if (offset > size ||
      (slice.size() != kRest && slice.size() > size - offset)) {
    const bool sized = slice.size() != kRest && slice.size() != 0;
    return absl::OutOfRangeError(absl::StrCat(
        "a slice", sized ? absl::StrCat(" of ", slice.size(), " bytes") : "",
        " at offset ", offset, " lies outside ",
        DescribeAllocation(slice.index()),
        size == kRest ? "" : absl::StrCat(", which has ", size, " bytes")));
  }
  const uint64_t room = slice.size() == kRest ? size - offset : slice.size();
  const uint64_t window = slice.window() ? slice.window()->size : kRest;
  if (window == kRest || window <= room) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("a moving slice of ", window, " bytes can't lie within ",
                   room, " bytes of ", DescribeAllocation(slice.index())));
}

}  // namespace stream_executor::inline v1::internal
