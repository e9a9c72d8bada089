#include "stream_executor/runtime/internal/loaded_program.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/platform/source/options.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/kernel_cache.h"
#include "stream_executor/runtime/kernel_thunk.h"

namespace stream_executor::inline v1::internal {

LoadedProgram::LoadedProgram(std::shared_ptr<const Program> program,
                             StreamExecutor& executor)
    : program_(std::move(program)),
      executor_(executor),
      owned_(program_->allocations().size()) {}

absl::StatusOr<std::shared_ptr<const LoadedProgram>> LoadedProgram::Load(
    std::shared_ptr<const Program> program, StreamExecutor& executor,
    bool overlap) {
  std::shared_ptr<LoadedProgram> loaded(
      new LoadedProgram(std::move(program), executor));
  const LoadOptions options = {.private_instance = true, .overlap = overlap};
  SE_RETURN_IF_ERROR(loaded->LoadModules(options));
  SE_RETURN_IF_ERROR(loaded->InstantiateTemplates(options));
  for (uint32_t i = 0; i < loaded->owned_.size(); ++i) {
    if (loaded->program_->Owned(i) == nullptr) continue;
    SE_RETURN_IF_ERROR(
        At(loaded->program_->DescribeAllocation(i), loaded->PlaceOwned(i)));
    SE_RETURN_IF_ERROR(
        loaded->program_->CheckSlicesOf(i, loaded->owned_[i].size()));
  }
  SE_RETURN_IF_ERROR(loaded->WriteContents());
  SE_RETURN_IF_ERROR(loaded->FindMutableModules());
  SE_RETURN_IF_ERROR(loaded->InitializeThunks());
  return loaded;
}

absl::Status LoadedProgram::LoadModules(const LoadOptions& options) {
  const std::vector<absl::StatusOr<ModuleHandle>> handles =
      executor_.LoadModules(program_->modules(), options);
  absl::Status status;
  for (uint32_t i = 0; i < handles.size(); ++i) {
    if (handles[i].ok()) {
      modules_.emplace_back(&executor_, *handles[i]);
    } else if (status.ok()) {
      status = Prefixed(program_->DescribeModule(i), handles[i].status());
    }
  }
  return status;
}

// One compile then serves all of a module's templates, and they share its
// globals.
absl::Status LoadedProgram::InstantiateTemplates(const LoadOptions& options) {
  std::map<uint32_t, std::set<std::string>> templates;  // By module.
  for (const Step& step : program_->steps()) {
    const auto* launch = dynamic_cast<const KernelThunk*>(step.command);
    if (launch != nullptr && absl::StrContains(launch->kernel_name(), '<'))
      templates[step.uses.modules[0].index].insert(launch->kernel_name());
  }
  for (auto& [index, names] : templates) {
    SE_ASSIGN_OR_RETURN(const ModuleInfo info,
                        executor_.GetModuleInfo(modules_[index].get()));
    if (info.format != image_format::kCudaSource &&
        info.format != image_format::kHipSource)
      continue;
    const images::SymbolIndex listed(info.kernels, "kernel");
    std::erase_if(names, [&](const std::string& name) {
      return !absl::IsNotFound(listed.Find(name).status());
    });
    if (names.empty()) continue;
    MultiModuleLoaderSpec spec = program_->modules()[index];
    for (const std::string& name : names)
      spec.AddCompilerOption(absl::StrCat(kInstantiateOption, name));
    const absl::StatusOr<ModuleHandle> again =
        executor_.LoadModule(spec, options);
    SE_RETURN_IF_ERROR(At(program_->DescribeModule(index), again.status()));
    modules_[index] = ScopedModuleHandle(&executor_, *again);
  }
  return absl::OkStatus();
}

absl::Status LoadedProgram::PlaceOwned(uint32_t allocation) {
  DeviceMemoryBase& memory = owned_[allocation];
  const SymbolSpec* symbol = program_->Symbol(allocation);
  if (symbol == nullptr) {
    SE_ASSIGN_OR_RETURN(
        memory, executor_.Allocate(program_->allocations()[allocation].size()));
    constants_.emplace_back(&executor_, memory);
    return absl::OkStatus();
  }
  SE_ASSIGN_OR_RETURN(
      memory, executor_.GetUntypedSymbol(symbol->symbol,
                                         modules_[symbol->module.index].get()));
  if (!symbol->contents || symbol->contents->size() == memory.size())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("symbol '", symbol->symbol, "' has ", memory.size(),
                   " bytes, but its contents have ", symbol->contents->size()));
}

absl::Status LoadedProgram::WriteContents() {
  std::unique_ptr<Stream> stream;
  for (uint32_t i = 0; i < owned_.size(); ++i) {
    const SymbolSpec* owned = program_->Owned(i);
    if (owned == nullptr || !owned->contents) continue;
    if (stream == nullptr) {
      SE_ASSIGN_OR_RETURN(stream, executor_.CreateStream());
    }
    SE_RETURN_IF_ERROR(At(program_->DescribeAllocation(i),
                          stream->MemcpyH2D(owned->contents->data(), owned_[i],
                                            owned_[i].size())));
  }
  return stream == nullptr ? absl::OkStatus() : stream->BlockHostUntilDone();
}

absl::Status LoadedProgram::FindMutableModules() {
  // By address, since a global has a mangled name and a source name.
  std::set<uintptr_t> constants;
  for (uint32_t i = 0; i < owned_.size(); ++i) {
    const SymbolSpec* symbol = program_->Symbol(i);
    if (symbol == nullptr) continue;
    if (symbol->constant) constants.insert(owned_[i].address());
    writes_globals_ |= program_->UsageOf(i).written;
  }
  for (const ScopedModuleHandle& module : modules_) {
    SE_ASSIGN_OR_RETURN(const ModuleInfo info,
                        executor_.GetModuleInfo(module.get()));
    const auto is_constant = [&](const std::string& name) {
      const auto memory = executor_.GetUntypedSymbol(name, module.get());
      return memory.ok() && constants.contains(memory->address());
    };
    // A stateful module that lists no globals hides its state.
    is_mutable_.push_back(info.stateful &&
                          (info.globals.empty() ||
                           !std::ranges::all_of(info.globals, is_constant)));
  }
  for (const Step& step : program_->steps()) {
    for (const ModuleId module : step.uses.modules)
      writes_globals_ |= IsMutable(module);
  }
  return absl::OkStatus();
}

absl::Status LoadedProgram::InitializeThunks() {
  std::vector<ModuleHandle> handles;
  for (const ScopedModuleHandle& module : modules_)
    handles.push_back(module.get());
  KernelCache kernels(handles.size());
  return program_->thunks().Initialize(
      {.executor = &executor_, .modules = handles, .kernel_cache = &kernels});
}

}  // namespace stream_executor::inline v1::internal
