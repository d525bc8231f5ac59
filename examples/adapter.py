"""A runner that interprets the wrapper's instructions and a few more. See docs/runners.md.

    gtest run --runner 'python3 examples/adapter.py'

To test a translator of your own, keep `main` and let `dispatch` call it.
"""

import json
import operator
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

MASK, EXEC, RAW_DESCRIPTOR = 0xFFFF_FFFF, 126, 0x3101_6FAC
# By VOP3 number: v_min_u32, v_lshlrev_b32, v_and_b32, v_xor_b32, v_add_nc_u32, v_mul_lo_u32, v_mov_b32.
VECTOR: dict[int, Callable[[int, int], int]] = {
    0x113: min, 0x11A: lambda a, b: b << (a & 31), 0x11B: operator.and_, 0x11D: operator.xor,
    0x125: operator.add, 0x169: operator.mul, 0x181: lambda a, _: a,
}  # fmt: skip
Memory = dict[int, bytearray]


class Unsupported(Exception):
    """Its arguments are the reason and the instruction's offset."""


def run_wave(code: bytes, s: list[int], v: list[list[int]], memory: Memory, lds: bytearray) -> Iterator[bool]:
    """Runs one wave, whose `v` has a row for each lane. Yields at each barrier."""
    pc = start = end = scc = word = 0

    def bits(low: int, count: int) -> int:
        return word >> low & (1 << count) - 1

    def read(source: int, lane: int = 0) -> int:
        nonlocal pc
        if source == 255:
            pc = end + 4
            return int.from_bytes(code[end:pc], "little")
        if 208 < source < 256 or source == 125:
            raise Unsupported("this kind of operand", start)
        if source > 255 or source < 128:
            return s[source] if source < 128 else v[lane][source - 256]
        return source - 128 if source <= 192 else (192 - source) & MASK

    while True:
        start, word = pc, int.from_bytes(code[pc : pc + 8], "little")
        pc = end = pc + (8 if bits(30, 2) == 3 else 4)
        lanes = [lane for lane in range(len(v)) if s[EXEC + lane // 32] >> lane % 32 & 1]
        if bits(16, 16) == 0xBF81:  # s_endpgm
            return
        if bits(16, 16) in (0xBF80, 0xBF8A, 0xBF8C):  # s_nop, s_barrier, s_waitcnt
            yield from [True] * (bits(16, 16) == 0xBF8A)
        elif bits(16, 16) in (0xBF82, 0xBF85):  # s_branch, s_cbranch_scc1
            pc += 4 * (bits(0, 15) - (bits(15, 1) << 15)) * (scc or bits(16, 16) == 0xBF82)
        elif bits(16, 16) == 0xBF07:  # s_cmp_lg_u32
            scc = int(read(bits(0, 8)) != read(bits(8, 8)))
        elif bits(23, 9) == 0x17D and bits(8, 8) == 3:  # s_mov_b32
            s[bits(16, 7)] = read(bits(0, 8))
        elif bits(23, 9) == 0x100:  # s_add_u32
            scc, s[bits(16, 7)] = divmod(read(bits(0, 8)) + read(bits(8, 8)), 1 << 32)
        elif bits(23, 9) == 0x10A:  # s_cselect_b32
            s[bits(16, 7)] = [read(bits(8, 8)), read(bits(0, 8))][scc]
        elif bits(25, 7) == 0x3F and bits(9, 8) == 2:  # v_readfirstlane_b32
            s[bits(17, 8)] = read(bits(0, 9), min(lanes, default=0))
        elif bits(31, 1) == 0 or (bits(26, 6) == 0x35 and bits(8, 8) == bits(59, 5) == 0):  # VOP1, VOP2, VOP3
            number, result, a, b = 0x100 + bits(25, 6), bits(17, 8), bits(0, 9), 256 + bits(9, 8)
            if bits(31, 1):
                number, result, a, b = bits(16, 10), bits(0, 8), bits(32, 9), bits(41, 9)
            elif number == 0x13F:
                number, b = 0x180 + bits(9, 8), a
            if number not in VECTOR:
                raise Unsupported("no such instruction here", start)
            values = [VECTOR[number](read(a, lane), read(b, lane)) & MASK for lane in range(len(v))]
            for lane in lanes:
                v[lane][result] = values[lane]
        elif bits(12, 20) in (0xE0301, 0xE0701) or bits(17, 15) in (0x6C1A, 0x6C6C):
            # buffer_load_dword and buffer_store_dword with `offen`; ds_write_b32 and ds_read_b32
            region, size, offset, data = lds, len(lds), bits(0, 16), bits(56 if bits(23, 1) else 40, 8)
            if bits(26, 6) == 0x38:
                low, high, size, flags = s[4 * bits(48, 5) :][:4]
                region, offset = memory.get(high << 32 | low, bytearray()), bits(0, 12)
                if flags != RAW_DESCRIPTOR or size != len(region) or size % 4 or read(bits(56, 8)):
                    raise Unsupported("only a raw descriptor of a whole region", start)
            for lane in lanes:
                at = (v[lane][bits(32, 8)] + offset) & MASK
                if bits(18, 8) in (12, 54):
                    v[lane][data] = int.from_bytes(region[at : at + 4], "little")
                else:
                    region[at : at + 4] = v[lane][data].to_bytes(4, "little")[: max(size - at, 0)]
        elif bits(14, 18) != 0x371C1:  # scratch_store_dword does nothing, as nothing here could load it
            raise Unsupported("no such instruction here", start)


def dispatch(request: dict[str, Any], memory: Memory) -> None:
    """Runs the groups in turn, and the waves of each from barrier to barrier."""
    if request["target"] not in ("gfx1013", "gfx1030", "rdna2"):
        raise Unsupported("this adapter reads only RDNA2's encodings", None)
    code, size = b64decode(request["code"]["data"]), request["wave"]
    threads = [list(reversed(zyx)) for zyx in product(*map(range, reversed(request["threads"])))]
    for z, y, x in product(*map(range, reversed(request["groups"]))):
        ids = {"workgroup_id_x": x, "workgroup_id_y": y, "workgroup_id_z": z}
        given = request["user_sgprs"] + [ids[name] for name in request["system_sgprs"]]
        lds, waves = bytearray(request["lds"]), []
        for first in range(0, len(threads), size):
            own = [thread[: request["thread_ids"]] for thread in threads[first : first + size]]
            launched = (1 << len(own)) - 1
            s = given + [0] * (EXEC - len(given)) + [launched & MASK, launched >> 32]
            v = [row + [0] * (request["vgprs"] - len(row)) for row in own + [[]] * (size - len(own))]
            waves.append(run_wave(code, s, v, memory, lds))
        while waves:
            waves = [wave for wave in waves if next(wave, False)]


def main() -> None:
    sys.stdin.readline()
    print(json.dumps({"protocol": 1, "name": "the Python adapter"}), flush=True)
    for request in map(json.loads, sys.stdin):
        memory = {region["address"]: bytearray(b64decode(region["data"])) for region in request["memory"]}
        reply: dict[str, Any] = {"id": request["id"]}
        try:
            dispatch(request, memory)
            reply["memory"] = [{"address": at, "data": b64encode(data).decode()} for at, data in memory.items()]
        except Unsupported as refusal:
            reply["unsupported"], reply["offset"] = refusal.args
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
