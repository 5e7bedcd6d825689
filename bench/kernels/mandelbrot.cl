// Escape counts: a loop that lanes leave at different times.
#include "common.h"

KERNEL(8, 8) mandelbrot(global uint *counts, uint width, uint limit) {
  uint x = GROUP(x) * 8 + ITEM(x), y = GROUP(y) * 8 + ITEM(y), count = 0;
  float2 start = (float2)(x, y) * (3.0f / width) - (float2)(2.0f, 1.5f), z = 0;
  while (count < limit && z.x * z.x + z.y * z.y < 4.0f) {
    z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + start;
    count++;
  }
  counts[y * width + x] = count;
}
