// A small transformer decoder: its shape, and weights made from a seed.

#ifndef STREAM_EXECUTOR_EXAMPLES_DECODER_MODEL_H_
#define STREAM_EXECUTOR_EXAMPLES_DECODER_MODEL_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace examples {

struct Shape {
  int vocabulary = 128;
  int positions = 256;
  int layers = 4;
  int width = 64;
  int heads = 4;  // width / heads must divide 64.
  int hidden = 256;
};

// A part of Model::weights, stored column by column.
struct Matrix {
  size_t size() const { return static_cast<size_t>(rows) * columns; }

  size_t first = 0;
  int rows = 0;
  int columns = 0;
};

struct Layer {
  Matrix attention_gain;
  Matrix query_key_value;
  Matrix attention_out;
  Matrix feed_forward_gain;
  Matrix up;
  Matrix down;
};

struct Model {
  Model(const Shape& model_shape, uint32_t seed);

  Shape shape;
  std::vector<float> weights;
  Matrix tokens;     // A column for each token.
  Matrix positions;  // A column for each position.
  std::vector<Layer> layers;
  Matrix final_gain;
  Matrix logits;
};

}  // namespace examples

#endif  // STREAM_EXECUTOR_EXAMPLES_DECODER_MODEL_H_
