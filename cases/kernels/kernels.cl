// Kernels that between them need everything that a descriptor and its metadata can ask for.
// kernels.s is made by:
//   clang-19 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -cl-std=CL2.0 -O2 -fno-ident -S kernels.cl

#define LOCAL(axis) __builtin_amdgcn_workitem_id_##axis()
#define GROUP(axis) __builtin_amdgcn_workgroup_id_##axis()
#define SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define LANE (GROUP(x) * SIZE(x) + LOCAL(x))

constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
constant uchar letters[] = "a;b\"c//\\\n\377";

__attribute__((noinline)) static uint mix_bits(uint x, uint y) { return (x ^ y) * 0x9e3779b9u + primes[x & 7]; }

__attribute__((noinline)) static uint triangle(uint n) {
  uint below = 0;
  for (uint k = 1; k <= n; k++) below = mix_bits(k, below);
  return below;
}

kernel void saxpy(float a, global const float *x, global float *y) { y[LANE] += a * x[LANE]; }

// Arguments of mixed sizes, nested calls and constant tables.
kernel void calls(uchar y, global uint *out, ushort n, ulong big) {
  out[LANE] = mix_bits(LANE, y) + triangle(LANE & 3) + n + (uint)(big >> 32) + letters[LANE % 10];
}

// Three dimensions, and the sizes in the hidden arguments and the dispatch packet.
kernel void places(global uint *out) {
  uint group = (GROUP(z) * 2 + GROUP(y)) * 3 + GROUP(x);
  uint tid = (LOCAL(z) * SIZE(y) + LOCAL(y)) * SIZE(x) + LOCAL(x);
  uint digits = LOCAL(x) | LOCAL(y) << 4 | LOCAL(z) << 8 | GROUP(x) << 12 | GROUP(y) << 16 | GROUP(z) << 20;
  out[group * SIZE(x) * SIZE(y) * SIZE(z) + tid] = digits | __builtin_amdgcn_grid_size_x() << 24;
}

// LDS, a barrier, a private array and a pointer that may be to either.
__attribute__((reqd_work_group_size(96, 1, 1))) kernel void memories(global uint *out, uint4 steps) {
  local uint shared[96];
  uint own[40];
  for (uint k = 0; k < 40; k++) own[k] = k * steps.y + LOCAL(x);
  shared[LOCAL(x)] = own[(LOCAL(x) * steps.w) % 40];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  uint *either = LOCAL(x) & 1 ? (uint *)&shared[95 - LOCAL(x)] : (uint *)&own[steps.x];
  out[LANE] = *either;
}

// LDS whose size and place the caller chooses.
kernel void rotate(global uint *data, local uint *spare) {
  spare[LOCAL(x)] = data[LANE];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  data[LANE] = spare[(LOCAL(x) + 1) % SIZE(x)];
}
