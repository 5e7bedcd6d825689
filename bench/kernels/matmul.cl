// c = a * b for n x n floats, in 32 x 32 tiles through LDS; each work-item holds 4 x 4 results.
#include "common.h"

KERNEL(8, 8) matmul(global const float *restrict a, global const float *restrict b, global float *restrict c, int n) {
  local float tile_a[8][32], tile_b[8][32];
  int x = ITEM(x), y = ITEM(y), row = GROUP(y) * 32, column = GROUP(x) * 32;
  float sum[4][4] = {{0}};
  for (int k = 0; k < n; k += 8) {
    for (int i = 0; i < 4; i++) {
      tile_a[x][y * 4 + i] = a[(row + y * 4 + i) * n + k + x];
      tile_b[y][x * 4 + i] = b[(k + y) * n + column + x * 4 + i];
    }
    sync_group();
    for (int step = 0; step < 8; step++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += tile_a[step][y * 4 + i] * tile_b[step][x * 4 + j];
    sync_group();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(row + y * 4 + i) * n + column + x * 4 + j] = sum[i][j];
}
