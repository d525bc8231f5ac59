"""Reading a kernel's source and the annotations in its comments (see README.md)."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from . import inputs
from .scalars import SCALARS, Scalar
from .tools import CorpusError

POISON = b"\xcd"

# Names that the .gtest language reserves, and those that a case uses for itself.
_RESERVED = re.compile(
    r"[vs]\d*|m0|exec|vcc|scc|mode|([uif]|bf)\d+|i|lanes?|tid|groups?|threads|wave|driver|true|false|poison"
    r"|inf|nan|pi|any|args|stack"
)
_PARAMETER = re.compile(r"\s*(?:(IN|OUT)\((\w+)\)|(\w+)) (\w+),?\s*// (.+?)(?:: (.+?))?(?: within (.+))?")


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Scalar
    role: str  # "IN", "OUT" or "value"
    data: bytes
    is_set: bool  # False for an output that starts as poison
    tolerance: str | None


@dataclass(frozen=True)
class Build:
    wave: int
    compiler: str
    level: str
    chip: str = "gfx1030"


@dataclass(frozen=True)
class Kernel:
    path: Path
    summary: str
    code: str
    threads: tuple[int, ...]
    groups: tuple[int, ...]
    builds: tuple[Build, ...]
    options: tuple[str, ...]
    arguments: tuple[Argument, ...]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def sizes(self) -> tuple[int, ...]:
        """Threads and then groups, three numbers each."""
        return (*self.threads, 1, 1)[:3] + (*self.groups, 1, 1)[:3]

    @property
    def defines(self) -> list[str]:
        names = [f"{what}_{axis}" for what in ("THREADS", "GROUPS") for axis in "XYZ"]
        return [f"-D{name}={size}u" for name, size in zip(names, self.sizes, strict=True)]


def _argument(line: str, kernel_name: str, lanes: int) -> Argument:
    match = _PARAMETER.fullmatch(line)
    if not match:
        raise CorpusError(f"cannot read the parameter {line!r}")
    role, element, by_value, name, first, source, tolerance = match.groups()
    if _RESERVED.fullmatch(name):
        raise CorpusError(f"`{name}` is reserved")
    kind = SCALARS[element or by_value]
    scope = {"__builtins__": {}, "N": lanes, **inputs.NAMES}
    number = eval(first, scope)
    if by_value:
        return Argument(name, kind, "value", kind.pack([number]), True, None)
    if source is None:
        return Argument(name, kind, role, POISON * (number * kind.size), False, tolerance)
    values = eval(source, scope)(kind, number, Random(f"{kernel_name}.{name}"))
    return Argument(name, kind, role, kind.pack(values), True, tolerance)


def parse_build(text: str) -> Build:
    wave, compiler, level = text.split()
    return Build(int(wave.removeprefix("wave")), compiler, level)


def load_header(path: Path) -> Kernel:
    """All but the arguments."""
    summary, *lines = path.read_text().splitlines()
    settings: dict[str, str] = {}
    while match := re.fullmatch(r"// (threads|groups|builds|options): (.+)", lines[0]):
        settings[match[1]] = match[2]
        del lines[0]
    return Kernel(
        path=path,
        summary=summary.removeprefix("// "),
        code="\n".join(lines).strip(),
        threads=tuple(map(int, settings["threads"].split(","))),
        groups=tuple(map(int, settings["groups"].split(","))),
        builds=tuple(map(parse_build, settings["builds"].split(","))),
        options=tuple(settings.get("options", "").split()),
        arguments=(),
    )


def load(path: Path) -> Kernel:
    kernel = load_header(path)
    lines = kernel.code.splitlines()
    parameters = lines[lines.index("KERNEL(") + 1 : lines.index(") {")]
    return replace(kernel, arguments=tuple(_argument(line, path.stem, math.prod(kernel.sizes)) for line in parameters))
