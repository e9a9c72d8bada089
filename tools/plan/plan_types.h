// The names of the runtime and its plans that the command uses throughout.

#ifndef STREAM_EXECUTOR_TOOLS_PLAN_PLAN_TYPES_H_
#define STREAM_EXECUTOR_TOOLS_PLAN_PLAN_TYPES_H_

#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/plans/internal/difference.h"
#include "stream_executor/runtime/plans/internal/reader.h"

namespace stream_executor::inline v1::tools {

// NOLINTBEGIN(misc-unused-using-decls)
using internal::WithContext;
using plans::Array;
using plans::ArrayType;
using plans::Difference;
using plans::DType;
using plans::Plan;
// NOLINTEND(misc-unused-using-decls)

}  // namespace stream_executor::inline v1::tools

#endif  // STREAM_EXECUTOR_TOOLS_PLAN_PLAN_TYPES_H_
