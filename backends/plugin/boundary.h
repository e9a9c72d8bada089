// What crosses between the library and a plugin: errors, structs that may be of
// another version, and the plugin's table of entries.

#ifndef STREAM_EXECUTOR_BACKENDS_PLUGIN_BOUNDARY_H_
#define STREAM_EXECUTOR_BACKENDS_PLUGIN_BOUNDARY_H_

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/plugin/plugin_abi.h"

namespace stream_executor::inline v1::plugin {

const SeLibrary& Library();

absl::Status TakeError(SeError* error);
// Takes over what an entry returned.
inline absl::Status ToStatus(SeError* error) {
  return error == nullptr ? absl::OkStatus() : TakeError(error);
}

// For a call that succeeded and left out its result.
absl::Status NoResult(const char* entry);

// A plugin's struct as this version has it: cut, or filled up with zeros.
template <typename Struct>
Struct Upgrade(const Struct* theirs) {
  Struct ours = {};
  std::memcpy(&ours, theirs,
              std::min<size_t>(theirs->struct_size, sizeof(Struct)));
  return ours;
}

inline std::string Text(const char* text) { return text ? text : ""; }

// kFailedPrecondition for a newer major version, and kInvalidArgument for a
// missing entry.
absl::StatusOr<SePlugin> ReadTable(const SePlugin* table);

// Owns one of a plugin's objects, with the entry that destroys it.
template <typename Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

}  // namespace stream_executor::inline v1::plugin

#endif  // STREAM_EXECUTOR_BACKENDS_PLUGIN_BOUNDARY_H_
