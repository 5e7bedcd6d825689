// Softmax of each row, one workgroup a row, with reductions through LDS.
#include "common.h"

static inline float across_group(local float *partial, float value, bool largest) {
  partial[ITEM(x)] = value;
  for (uint half_width = 32; half_width > 0; half_width /= 2) {
    sync_group();
    if (ITEM(x) < half_width) {
      float mine = partial[ITEM(x)], other = partial[ITEM(x) + half_width];
      partial[ITEM(x)] = largest ? __builtin_fmaxf(mine, other) : mine + other;
    }
  }
  sync_group();
  value = partial[0];
  sync_group();
  return value;
}

KERNEL(64, 1) softmax(global const float *restrict in, global float *restrict out, uint width) {
  local float partial[64];
  in += GROUP(x) * width;
  out += GROUP(x) * width;
  float peak = -INFINITY, total = 0;
  for (uint i = ITEM(x); i < width; i += 64) peak = __builtin_fmaxf(peak, in[i]);
  peak = across_group(partial, peak, true);
  for (uint i = ITEM(x); i < width; i += 64) total += __builtin_expf(in[i] - peak);
  total = across_group(partial, total, false);
  for (uint i = ITEM(x); i < width; i += 64) out[i] = __builtin_expf(in[i] - peak) / total;
}
