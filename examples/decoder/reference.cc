#include "stream_executor/examples/decoder/reference.h"

#include <cmath>
#include <numeric>

namespace examples {
namespace {

using Vector = std::vector<double>;

Vector Column(const Model& model, const Matrix& matrix, size_t column) {
  const float* first = &model.weights[matrix.first + column * matrix.rows];
  return {first, first + matrix.rows};
}

Vector Sum(Vector a, const Vector& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

Vector Product(const Model& model, const Matrix& matrix, const Vector& x) {
  Vector y(matrix.rows);
  const float* weight = &model.weights[matrix.first];
  for (const double factor : x) {
    for (double& sum : y) sum += factor * *weight++;
  }
  return y;
}

Vector Normalized(const Model& model, const Matrix& gain, const Vector& x) {
  const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  const double scale = 1 / std::sqrt(squares / model.shape.width + 1e-5);
  Vector y = Column(model, gain, 0);
  for (size_t i = 0; i < y.size(); ++i) y[i] *= scale * x[i];
  return y;
}

// `history` has the query, key and value of each position so far.
Vector Attend(const Shape& shape, const std::vector<Vector>& history) {
  const int size = shape.width / shape.heads;
  Vector out(shape.width);
  for (int head = 0; head < shape.width; head += size) {
    const double* query = &history.back()[head];
    double total = 0;
    for (const Vector& earlier : history) {
      const double* key = &earlier[shape.width + head];
      const double* value = key + shape.width;
      const double weight = std::exp(
          std::inner_product(query, query + size, key, 0.0) / std::sqrt(size));
      total += weight;
      for (int i = 0; i < size; ++i) out[head + i] += weight * value[i];
    }
    for (int i = 0; i < size; ++i) out[head + i] /= total;
  }
  return out;
}

}  // namespace

std::vector<double> ReferenceLogits(const Model& model,
                                    const std::vector<int>& tokens) {
  Vector all;
  std::vector<std::vector<Vector>> histories(model.layers.size());
  for (size_t position = 0; position < tokens.size(); ++position) {
    Vector x = Sum(Column(model, model.tokens, tokens[position]),
                   Column(model, model.positions, position));
    for (size_t i = 0; i < model.layers.size(); ++i) {
      const Layer& layer = model.layers[i];
      histories[i].push_back(
          Product(model, layer.query_key_value,
                  Normalized(model, layer.attention_gain, x)));
      x = Sum(x, Product(model, layer.attention_out,
                         Attend(model.shape, histories[i])));
      Vector hidden = Product(model, layer.up,
                              Normalized(model, layer.feed_forward_gain, x));
      for (double& value : hidden) value /= 1 + std::exp(-value);
      x = Sum(x, Product(model, layer.down, hidden));
    }
    const Vector logits =
        Product(model, model.logits, Normalized(model, model.final_gain, x));
    all.insert(all.end(), logits.begin(), logits.end());
  }
  return all;
}

}  // namespace examples
