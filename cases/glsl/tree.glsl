#pragma once

shared uint tile[SIZE];

uint fold_group(uint value) {
  uint j = gl_LocalInvocationIndex;
  tile[j] = value;
  for (uint width = SIZE / 2; width > 0; width /= 2) {
    barrier();
    if (j < width) tile[j] = FOLD(tile[j], tile[j + width]);
  }
  barrier();
  return tile[0];
}
