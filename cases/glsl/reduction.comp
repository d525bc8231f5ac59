#version 450
#define FOLD(a, b) (${fold})
#define SIZE ${threads}
#include "tree.glsl"

layout(local_size_x = SIZE) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Totals { uint totals[]; };

void main() {
  uint total = fold_group(values[gl_GlobalInvocationID.x]);
  if (gl_LocalInvocationIndex == 0) totals[gl_WorkGroupID.x] = total;
}
