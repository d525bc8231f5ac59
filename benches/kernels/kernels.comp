// The GLSL twins of some kernels in kernels.c. CHOSEN names the one that runs.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer Out { uint results[]; };

const uint SIDE = 512, ROUNDS = 1024, IMAGE = 1024, REACH = 11;

void product(uint i) {
  float sum = 0;
  for (uint k = 0; k < SIDE; k++) sum = fma(a[i / SIDE * SIDE + k], b[k * SIDE + i % SIDE], sum);
  results[i] = floatBitsToUint(sum);
}

void hash(uint i) {
  uint x = floatBitsToUint(a[i]);
  for (uint k = 0; k < ROUNDS; k++) x = (x ^ x >> 15) * 0x2c1b3c6du + k;
  results[i] = x;
}

void polynomial(uint i) {
  float x = a[i];
  for (uint k = 0; k < ROUNDS; k++) x = fma(x, x * 0.25, 0.5);
  results[i] = floatBitsToUint(x);
}

void stencil(uint i) {
  float sum = 0;
  for (uint y = 0; y < REACH; y++)
    for (uint x = 0; x < REACH; x++) sum = fma(a[i + y * IMAGE + x], b[y * REACH + x], sum);
  results[i] = floatBitsToUint(sum);
}

void divergent(uint i) {
  uint steps = 0;
  for (uint x = i % 100000 + 1; x != 1; steps++) x = x % 2 == 1 ? 3 * x + 1 : x / 2;
  results[i] = steps;
}

void main() { CHOSEN(gl_GlobalInvocationID.x); }
