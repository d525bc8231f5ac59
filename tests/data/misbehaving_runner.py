"""`gtest runner`, except for a request whose s0 is 0xbad. The argument says what goes wrong then."""

import json
import os
import subprocess
import sys
import time
from base64 import b64decode, b64encode
from typing import Any

RECORDS = -2  # The wrapper's region comes before the case's one buffer.


def edit_records(reply: dict[str, Any], request: dict[str, Any], word: int, restore: bool) -> None:
    """Restores or flips a word of the first lane's record."""
    before, after = (bytearray(b64decode(own["memory"][RECORDS]["data"])) for own in (request, reply))
    own = slice(4 * word, 4 * word + 4)
    after[own] = before[own] if restore else bytes(byte ^ 1 for byte in after[own])
    reply["memory"][RECORDS]["data"] = b64encode(after).decode()


def spoil(how: str, request: dict[str, Any], reply: dict[str, Any]) -> str:
    match how:
        case "dies":
            sys.exit("my last words")
        case "hangs":
            time.sleep(1000)
        case "cuts":
            print(json.dumps(reply), end="", flush=True)
            os._exit(0)
        case "floods":
            while True:
                print("x" * 4096, end="")
        case "logs":
            return "compiling...\n" + json.dumps(reply)
        case "stale":
            reply["id"] -= 1
        case "empty":
            del reply["memory"]
        case "both":
            reply["error"] = "and yet"
        case "fewer":
            reply["memory"].pop()
        case "short":
            reply["memory"][-1]["data"] = ""
        case "garbled":
            reply["memory"][-1]["data"] = "?"
        case "echoes":
            reply["memory"] = request["memory"]
        case "scribbles":
            edit_records(reply, request, 0, restore=False)
        case "drops":
            edit_records(reply, request, 1, restore=True)
        case "diverges":
            edit_records(reply, request, 2, restore=False)
        case _:
            reply = {"id": reply["id"], how: "so it says"}
    return json.dumps(reply)


def main() -> None:
    with open("pids", "a") as pids:
        helper = subprocess.Popen(["sleep", "1000"], stdout=subprocess.DEVNULL)
        print(os.getpid(), helper.pid, file=pids)
    engine = subprocess.Popen(["gtest", "runner"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert engine.stdin and engine.stdout
    for line in sys.stdin:
        print(line, end="", file=engine.stdin, flush=True)
        request, reply = json.loads(line), json.loads(engine.stdout.readline())
        is_marked = request.get("user_sgprs", [0])[0] == 0xBAD
        if is_marked:
            open("marked", "w").close()
        print(spoil(sys.argv[1], request, reply) if is_marked else json.dumps(reply), flush=True)


main()
