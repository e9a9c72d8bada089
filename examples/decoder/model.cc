#include "stream_executor/examples/decoder/model.h"

#include <cmath>
#include <random>

namespace examples {

Model::Model(const Shape& model_shape, uint32_t seed) : shape(model_shape) {
  // The standard fixes this engine's numbers, but no distribution's.
  std::mt19937 random(seed);
  const auto add = [&](int rows, int columns, float mean, float spread) {
    const Matrix matrix = {weights.size(), rows, columns};
    for (size_t i = 0; i < matrix.size(); ++i) {
      const float uniform = static_cast<float>(random() % 65536) / 32768 - 1;
      weights.push_back(mean + spread * uniform);
    }
    return matrix;
  };
  const auto gain = [&] { return add(shape.width, 1, 1, 0.2f); };
  // Keeps the variance of what it multiplies.
  const auto product = [&](int rows, int columns) {
    return add(rows, columns, 0, std::sqrt(3 / static_cast<float>(columns)));
  };

  tokens = add(shape.width, shape.vocabulary, 0, 1);
  positions = add(shape.width, shape.positions, 0, 1);
  for (int i = 0; i < shape.layers; ++i) {
    layers.push_back({.attention_gain = gain(),
                      .query_key_value = product(3 * shape.width, shape.width),
                      .attention_out = product(shape.width, shape.width),
                      .feed_forward_gain = gain(),
                      .up = product(shape.hidden, shape.width),
                      .down = product(shape.width, shape.hidden)});
  }
  final_gain = gain();
  logits = product(shape.vocabulary, shape.width);
}

}  // namespace examples
