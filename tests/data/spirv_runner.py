"""A runner that answers with SPIR-V, in the way that its argument names.

The example adapter works out the results. The module only has to put them in the guest's memory, which it
does by adding what each word lacks, so it must also have read the word.
"""

import json
import sys
from base64 import b64decode, b64encode
from importlib import import_module
from pathlib import Path
from struct import pack, unpack
from typing import Any

HOW = sys.argv[1]
MARK = 0xBAD


def text(data: bytes) -> str:
    return b64encode(data).decode()


def translate(request: dict[str, Any]) -> dict[str, Any]:
    before = {block["address"]: b64decode(block["data"]) for block in request["memory"]}
    after = {address: bytearray(data) for address, data in before.items()}
    import_module("adapter").dispatch(request, after)
    changes = [
        (block, at // 4, (unpack("<I", after[address][at : at + 4])[0] - unpack("<I", old[at : at + 4])[0]) % 2**32)
        for block, (address, old) in enumerate(before.items())
        for at in range(0, len(old) - 3, 4)
    ]
    how = HOW if request["user_sgprs"][0] == MARK or HOW in ("addresses", "subgroups") else "right"
    if how == "stray":
        changes.append((len(before) - 1, 2, 1))
    if how == "code":
        changes.append((2, 0, 1))
    targets = [{"address": address} for address in before] + [{"address": request["code"]["address"], "bytes": 1 << 40}]
    table = {"data": text(b"".join(pack("<3I", *change) for change in changes))}
    spirv: dict[str, Any] = {
        "module": text(Path("addresses.spv" if how == "addresses" else "subgroups.spv" if how == "subgroups" else "plain.spv").read_bytes()),
        "groups": [len(changes), 1, 1],
        "spec": [{"id": 0, "data": text(pack("<I", 1))}],
        "push": text(pack("<QI", 0, request["wave"])),
        "bindings": [{"binding": 0, "elements": targets[:3] + [{"zeros": 4}] * (3 - len(targets))}, {"set": 1, "binding": 0, "elements": [table]}],
    }
    if how == "addresses":
        # Each row has a guest address beside its device address, as a page table has.
        rows = b"".join(pack("<QQ", address, 0) for address in before)
        relocations = [{"offset": 16 * row + 8, "address": address} for row, address in enumerate(before)]
        spirv["relocations"] = [{"offset": 0, "data": text(rows), "relocations": relocations}]
    first = spirv["bindings"][0]["elements"]
    faults: dict[str, Any] = {
        "invalid": {"module": text(Path("plain.spv").read_bytes()[:-4])},
        "entry": {"entry": "other"},
        "unbound": {"bindings": spirv["bindings"][:1]},
        "twice": {"bindings": spirv["bindings"] * 2},
        "short": {"push": ""},
        "huge": {"groups": [1 << 31, 1 << 31, 1]},
        "idle": {"groups": [0, 1, 1]},
        "shapeless": {"groups": 1},
        "odd": {"subgroup_size": 3},
        "misplaced": {"relocations": [{"offset": 8, "zeros": 4}]},
    }
    elements: dict[str, Any] = {
        "nowhere": {"address": 256},
        "unaligned": {"address": first[0]["address"] + 1},
        "mixed": {"address": first[0]["address"], "zeros": 4},
        "greedy": {"zeros": 1 << 40},
    }
    first[0] = elements.get(how, first[0])
    spirv.update(faults.get(how, {}))
    return spirv


Path("greeting.json").write_text(sys.stdin.readline())
print(json.dumps({"protocol": 1, "name": "copier", "answers_with_spirv": HOW != "undeclared"}), flush=True)
for line in map(json.loads, sys.stdin):
    print(json.dumps({"id": line["id"], "spirv": translate(line)}), flush=True)
