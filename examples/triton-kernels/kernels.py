"""Four Triton kernels, compiled for RDNA3 and RDNA4 into folders beside this file. It needs no GPU."""

# Triton is needed only to compile the kernels again.
# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import json
import os
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, m: int, n: int, k: int, TILE: tl.constexpr) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + inner[None, :], mask=(rows < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * n + columns, mask=(inner[:, None] < k) & (columns < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, mask=(rows < m) & (columns < n))


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, n: int, TILE: tl.constexpr) -> None:
    columns = tl.arange(0, TILE)
    places = tl.program_id(0) * n + columns
    row = tl.load(x + places, mask=columns < n, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + places, powers / tl.sum(powers, 0), mask=columns < n)


@triton.jit
def layernorm(x: tl.tensor, gain: tl.tensor, y: tl.tensor, n: int, TILE: tl.constexpr) -> None:
    columns = tl.arange(0, TILE)
    places, inside = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + places, mask=inside, other=0.0)
    centred = tl.where(inside, row - tl.sum(row, 0) / n, 0.0)
    deviation = tl.sqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    tl.store(y + places, centred / deviation * tl.load(gain + columns, mask=inside), mask=inside)


@triton.jit
def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, TILE: tl.constexpr) -> None:
    """Causal, with the softmax taken a tile at a time. A head has TILE dimensions."""
    span = tl.arange(0, TILE)
    rows = tl.program_id(0) * TILE + span
    queries = tl.load(q + rows[:, None] * TILE + span[None, :])
    highest = tl.full((TILE,), -float("inf"), tl.float32)
    weight = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        places = (start + span)[:, None] * TILE + span[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + places))) * 0.25
        scores = tl.where(rows[:, None] >= start + span[None, :], scores, -float("inf"))
        higher = tl.maximum(highest, tl.max(scores, 1))
        powers, fade = tl.exp(scores - higher[:, None]), tl.exp(highest - higher)
        weight = weight * fade + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), tl.load(v + places), total * fade[:, None])
        highest = higher
    tl.store(out + rows[:, None] * TILE + span[None, :], total / weight[:, None])


def write(kernel: triton.JITFunction, types: str, tile: int, chip: str) -> None:
    """`types` has the type of each argument. `:16` promises a multiple of 16, as Triton's launcher finds out."""
    arguments = [argument.partition(":") for argument in types.split()]
    signature = dict(zip(kernel.arg_names, [name for name, _, _ in arguments] + ["constexpr"]))
    aligned = {(at,): [["tt.divisibility", 16]] for at, (_, mark, _) in enumerate(arguments) if mark}
    compiled = triton.compile(ASTSource(kernel, signature, {"TILE": tile}, aligned), target=GPUTarget("hip", chip, 32))
    # Without the paths of this installation.
    metadata = {**compiled.metadata._asdict(), "extern_libs": []}
    folder = Path(__file__).parent / chip
    folder.mkdir(exist_ok=True)
    (folder / f"{compiled.name}.amdgcn").write_text(compiled.asm["amdgcn"])
    (folder / f"{compiled.name}.json").write_text(json.dumps(metadata, default=vars) + "\n")


if __name__ == "__main__":
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"
    for chip in ["gfx1100", "gfx1200"]:
        write(matmul, "*fp16:16 *fp16:16 *fp32:16 i32:16 i32:16 i32:16", 64, chip)
        write(softmax, "*fp32:16 *fp32:16 i32", 512, chip)
        write(layernorm, "*fp32:16 *fp32:16 *fp32:16 i32", 512, chip)
        write(attention, "*fp16:16 *fp16:16 *fp16:16 *fp32:16", 32, chip)
