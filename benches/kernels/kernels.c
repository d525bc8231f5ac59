// Each kernel computes element `i` of `out` from `a` and `b`. The file is compiled twice: as OpenCL C
// for the GPU, and as C for the host, where a plain loop over `i` is the yardstick and gives the results
// that the case expects.

typedef unsigned int u32;
typedef _Float16 f16;
typedef f16 f16x2 __attribute__((ext_vector_type(2)));

#ifdef __AMDGPU__
#define GLOBAL global
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define BARRIER()                                         \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
  __builtin_amdgcn_s_barrier();                           \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#define ENTRY(name) \
  kernel __attribute__((reqd_work_group_size(256, 1, 1))) void name(global const float *restrict a, global const float *restrict b, global u32 *restrict out)
#define KERNEL(name) \
  ENTRY(name) { name##_at(a, b, out, GROUP_ID * 256 + LOCAL_ID); }
#else
#define GLOBAL
#define KERNEL(name)                                                         \
  static void name(const float *a, const float *b, u32 *out, u32 lanes) {    \
    for (u32 i = 0; i < lanes; i++) name##_at(a, b, out, i);                 \
  }
#endif
#define AT(name) static inline void name##_at(GLOBAL const float *a, GLOBAL const float *b, GLOBAL u32 *out, u32 i)

static inline u32 bits(float x) {
  u32 word;
  __builtin_memcpy(&word, &x, 4);
  return word;
}

enum { SIDE = 512, ROUNDS = 1024, IMAGE = 1024, REACH = 11 };

AT(product) {
  float sum = 0;
  for (u32 k = 0; k < SIDE; k++) sum = __builtin_fmaf(a[i / SIDE * SIDE + k], b[k * SIDE + i % SIDE], sum);
  out[i] = bits(sum);
}
KERNEL(product)

#ifdef __AMDGPU__
ENTRY(tiled) {
  local float left[16][16], right[16][16];
  u32 x = LOCAL_ID % 16, y = LOCAL_ID / 16, column = GROUP_ID % 32 * 16 + x, row = GROUP_ID / 32 * 16 + y;
  float sum = 0;
  for (u32 first = 0; first < SIDE; first += 16) {
    left[y][x] = a[row * SIDE + first + x];
    right[y][x] = b[(first + y) * SIDE + column];
    BARRIER();
    for (u32 k = 0; k < 16; k++) sum = __builtin_fmaf(left[y][k], right[k][x], sum);
    BARRIER();
  }
  out[row * SIDE + column] = bits(sum);
}
#else
#define tiled product
#endif

AT(hash) {
  u32 x = bits(a[i]);
  for (u32 k = 0; k < ROUNDS; k++) x = (x ^ x >> 15) * 0x2c1b3c6d + k;
  out[i] = x;
}
KERNEL(hash)

AT(polynomial) {
  float x = a[i];
  for (u32 k = 0; k < ROUNDS; k++) x = __builtin_fmaf(x, x * 0.25f, 0.5f);
  out[i] = bits(x);
}
KERNEL(polynomial)

AT(stencil) {
  float sum = 0;
  for (u32 y = 0; y < REACH; y++)
    for (u32 x = 0; x < REACH; x++) sum = __builtin_fmaf(a[i + y * IMAGE + x], b[y * REACH + x], sum);
  out[i] = bits(sum);
}
KERNEL(stencil)

AT(divergent) {
  u32 steps = 0;
  for (u32 x = i % 100000 + 1; x != 1; steps++) x = x % 2 ? 3 * x + 1 : x / 2;
  out[i] = steps;
}
KERNEL(divergent)

AT(mandelbrot) {
  float real = 0, imaginary = 0, x = (i % SIDE) / 256.0f - 1.5f, y = (i / SIDE) / 256.0f - 1;
  u32 steps = 0;
  for (; steps < 256 && __builtin_fmaf(real, real, imaginary * imaginary) < 4; steps++) {
    float next = __builtin_fmaf(real, real, __builtin_fmaf(-imaginary, imaginary, x));
    imaginary = __builtin_fmaf(real + real, imaginary, y);
    real = next;
  }
  out[i] = steps;
}
KERNEL(mandelbrot)

AT(doubles) {
  double x = a[i];
  for (u32 k = 0; k < ROUNDS; k++) x = __builtin_fma(x, x * 0.25, 0.5);
  out[i] = bits((float)x);
}
KERNEL(doubles)

AT(halves) {
  f16 x = (f16)a[i];
  for (u32 k = 0; k < ROUNDS / 4; k++) x = (f16)(x * (f16)0.75f) + (f16)0.125f;
  out[i] = bits((float)x);
}
KERNEL(halves)

AT(dots) {
  u32 x = bits(a[i]), sum = 0;
  for (u32 k = 0; k < ROUNDS / 4; k++) {
    u32 y = bits(b[k]) ^ sum;
#ifdef __AMDGPU__
    sum = __builtin_amdgcn_udot4(x, y, sum, false);
#else
    for (u32 shift = 0; shift < 32; shift += 8) sum += (x >> shift & 255) * (y >> shift & 255);
#endif
  }
  out[i] = sum;
}
KERNEL(dots)

AT(histogram) {
  for (u32 k = 0; k < 16; k++) __atomic_fetch_add(&out[(bits(a[i]) * (2 * k + 1) >> 8) % 4096], 1, __ATOMIC_RELAXED);
}
KERNEL(histogram)

AT(streaming) { out[i] = bits(__builtin_fmaf(a[i], 3, b[i])); }
KERNEL(streaming)

#ifndef __AMDGPU__
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void save(const char *path, const void *words, u32 count) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(words, 4, count, file) != count || fclose(file)) exit(1);
}

// Compiled with -DCHOSEN=kernel -DLANES=n -DINPUTS=n. Prints the CPU seconds of the kernel alone.
int main(void) {
  static float a[INPUTS], b[INPUTS];
  static u32 out[LANES];
  for (u32 i = 0, seed = 1; i < INPUTS; i++) {
    a[i] = ((seed = seed * 1664525 + 1013904223) >> 8) * 0x1p-24f;
    b[i] = ((seed = seed * 1664525 + 1013904223) >> 8) * 0x1p-24f;
  }
  clock_t start = clock();
  CHOSEN(a, b, out, LANES);
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  save("a.bin", a, INPUTS);
  save("b.bin", b, INPUTS);
  save("out.bin", out, LANES);
}
#endif
