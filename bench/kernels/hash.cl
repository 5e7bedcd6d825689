// Sixteen rounds of 32-bit and 64-bit mixing, then a histogram of the results: long straight integer code.
#include "common.h"

#define ROTATE(x, n) ((x) << (n) | (x) >> (32 - (n)))

KERNEL(64, 1) hash(global const uint4 *restrict keys, global uint *restrict histogram, uint buckets) {
  uint4 s = keys[GROUP(x) * 64 + ITEM(x)];
  ulong total = 0;
#pragma unroll
  for (uint round = 0; round < 16; round++) {
    s.x += s.y, s.w = ROTATE(s.w ^ s.x, 15), s.z += s.w, s.y = ROTATE(s.y ^ s.z, 11);
    s.x += s.y + round, s.w = ROTATE(s.w ^ s.x, 9), s.z += s.w, s.y = ROTATE(s.y ^ s.z, 5);
    total = (total ^ total >> 29) * 0x9e3779b97f4a7c15UL + ((ulong)s.x << 32 | s.z);
  }
  __sync_fetch_and_add(&histogram[(uint)(total >> 20) % buckets], 1);
}
