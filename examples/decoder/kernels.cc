// One token's way through a transformer decoder.

#include "stream_executor/platform/portable_kernel.h"

SE_KERNEL(embed, SE_GLOBAL const float* token, SE_GLOBAL const float* position,
          SE_GLOBAL float* x, int n) {
  SE_THREADS_BETWEEN(0, n) {
    x[SE_INDEX_X] = token[SE_INDEX_X] + position[SE_INDEX_X];
  }
}

// Scales x to a root mean square of 1, and then by `gain`. For one block of 64.
SE_KERNEL(normalize_rms, SE_GLOBAL const float* x, SE_GLOBAL const float* gain,
          SE_GLOBAL float* out, int n) {
  SE_SHARED float part[64];
  SE_THREADS {
    float sum = 0.0f;
    for (int i = SE_THREAD_X; i < n; i += 64) sum += x[i] * x[i];
    part[SE_THREAD_X] = sum;
  }
  for (int k = 32; k > 0; k /= 2) {
    SE_THREADS {
      if (SE_THREAD_X < k) part[SE_THREAD_X] += part[SE_THREAD_X + k];
    }
  }
  SE_THREADS {
    float scale = 1.0f / se_sqrt(part[0] / (float)n + 1e-5f);
    for (int i = SE_THREAD_X; i < n; i += 64) out[i] = x[i] * scale * gain[i];
  }
}

// y = matrix * x, or y += matrix * x. The matrix is stored column by column.
SE_KERNEL(multiply, SE_GLOBAL const float* matrix, SE_GLOBAL const float* x,
          SE_GLOBAL float* y, int rows, int columns, int adds) {
  SE_THREADS_BETWEEN(0, rows) {
    float sum = adds ? y[SE_INDEX_X] : 0.0f;
    for (int column = 0; column < columns; ++column)
      sum += matrix[column * rows + SE_INDEX_X] * x[column];
    y[SE_INDEX_X] = sum;
  }
}

// Puts this position's key and value in their row of the cache.
SE_KERNEL(remember, SE_GLOBAL const float* key_and_value, SE_GLOBAL float* row,
          int n) {
  SE_THREADS_BETWEEN(0, n) { row[SE_INDEX_X] = key_and_value[SE_INDEX_X]; }
}

// A block of 64 threads for each head, with a float of shared memory for each
// of `length` positions. A row of the cache is a key and a value, each `width`
// long. A head's size divides 64.
SE_KERNEL_WITH_DYNAMIC_SHARED(attend, SE_GLOBAL const float* query,
                              SE_GLOBAL const float* cache,
                              SE_GLOBAL float* out, int width, int length) {
  SE_SHARED float highest[64];
  SE_SHARED float total[64];
  SE_SHARED float mixed[64];
  SE_DYNAMIC_SHARED(float, scores);
  int size = width / SE_GRID_SIZE_X;
  int head = SE_BLOCK_X * size;
  SE_THREADS {
    float high = -1e30f;
    for (int t = SE_THREAD_X; t < length; t += 64) {
      float score = 0.0f;
      for (int i = head; i < head + size; ++i)
        score += query[i] * cache[2 * width * t + i];
      scores[t] = score / se_sqrt((float)size);
      high = se_fmax(high, scores[t]);
    }
    highest[SE_THREAD_X] = high;
  }
  for (int k = 32; k > 0; k /= 2) {
    SE_THREADS {
      if (SE_THREAD_X < k)
        highest[SE_THREAD_X] =
            se_fmax(highest[SE_THREAD_X], highest[SE_THREAD_X + k]);
    }
  }
  SE_THREADS {
    for (int t = SE_THREAD_X; t < length; t += 64)
      scores[t] = se_exp(scores[t] - highest[0]);
  }
  // The threads form groups of `size`, which share out the positions.
  SE_THREADS {
    int column = width + head + SE_THREAD_X % size;
    float weights = 0.0f;
    float sum = 0.0f;
    for (int t = SE_THREAD_X / size; t < length; t += 64 / size) {
      weights += scores[t];
      sum += scores[t] * cache[2 * width * t + column];
    }
    total[SE_THREAD_X] = weights;
    mixed[SE_THREAD_X] = sum;
  }
  SE_THREADS {
    if (SE_THREAD_X >= size) continue;
    float weights = 0.0f;
    float sum = 0.0f;
    for (int i = SE_THREAD_X; i < 64; i += size) {
      weights += total[i];
      sum += mixed[i];
    }
    out[head + SE_THREAD_X] = sum / weights;
  }
}

// SiLU.
SE_KERNEL(activate, SE_GLOBAL float* x, int n) {
  SE_THREADS_BETWEEN(0, n) { x[SE_INDEX_X] /= 1.0f + se_exp(-x[SE_INDEX_X]); }
}
