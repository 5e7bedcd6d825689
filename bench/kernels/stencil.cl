// A 5 x 5 blur with zeros outside the image: many small divergent branches.
#include "common.h"

KERNEL(16, 4) stencil(global const float *restrict in, global float *restrict out, int width, int height) {
  int x = GROUP(x) * 16 + ITEM(x), y = GROUP(y) * 4 + ITEM(y);
  float sum = 0;
#pragma unroll
  for (int dy = -2; dy <= 2; dy++)
#pragma unroll
    for (int dx = -2; dx <= 2; dx++)
      if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
        sum += in[(y + dy) * width + x + dx] * (1.0f / (1 + dx * dx + dy * dy));
  out[y * width + x] = sum;
}
