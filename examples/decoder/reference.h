// The decoder in plain C++ and double precision, to check a device against.

#ifndef STREAM_EXECUTOR_EXAMPLES_DECODER_REFERENCE_H_
#define STREAM_EXECUTOR_EXAMPLES_DECODER_REFERENCE_H_

#include <vector>

#include "stream_executor/examples/decoder/model.h"

namespace examples {

// The logits after each token, one step's after another's.
std::vector<double> ReferenceLogits(const Model& model,
                                    const std::vector<int>& tokens);

}  // namespace examples

#endif  // STREAM_EXECUTOR_EXAMPLES_DECODER_REFERENCE_H_
