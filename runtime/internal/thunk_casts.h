// Tells the built-in thunks from users'. A kind doesn't prove a class, since a
// subclass chooses its own. It is asked first because a user's class may have
// no type information.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_THUNK_CASTS_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_THUNK_CASTS_H_

#include "stream_executor/runtime/control_thunks.h"
#include "stream_executor/runtime/internal/command_thunk.h"
#include "stream_executor/runtime/thunk.h"

namespace stream_executor::inline v1::internal {

inline const CommandThunk* AsCommand(const Thunk& thunk) {
  const bool may_be = thunk.kind() == Thunk::kKernel ||
                      thunk.kind() == Thunk::kCopy ||
                      thunk.kind() == Thunk::kFill;
  return may_be ? dynamic_cast<const CommandThunk*>(&thunk) : nullptr;
}

inline const ControlThunk* AsControl(const Thunk& thunk) {
  const bool may_be =
      thunk.kind() == Thunk::kWhile || thunk.kind() == Thunk::kConditional;
  return may_be ? dynamic_cast<const ControlThunk*>(&thunk) : nullptr;
}

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_THUNK_CASTS_H_
