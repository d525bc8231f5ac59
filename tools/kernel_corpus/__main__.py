"""Regenerates the compiled cases: `python3 -m kernel_corpus [PATTERN...]`."""

import argparse
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from . import case, device, host, kernel, matrix, whole
from .tools import CorpusError

_HERE = Path(__file__).resolve().parent
_MAX_BYTES = 25_600


def _write_bare(
    source: kernel.Kernel, results: dict[int, dict[str, list[str]]], top: Path, work: Path
) -> dict[Path, set[str]]:
    folder = top / "compiled"
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob(f"{source.name}_w??.gtest"):
        stale.unlink()
    written = {}
    for build in source.builds:
        program = device.compile_kernel(source, build, work)
        text = case.render(source, build, program, results[build.wave])
        if len(text) > _MAX_BYTES:
            raise CorpusError(f"the wave{build.wave} case has {len(text)} bytes")
        target = folder / f"{source.name}_w{build.wave}.gtest"
        target.write_text(text)
        written[target] = program.mnemonics
    return written


def _generate(path: Path, top: Path, chips: list[str], work: Path) -> dict[Path, set[str]]:
    """Writes one kernel's cases, and returns the mnemonics in each."""
    written: dict[Path, set[str]] = {}
    if path.suffix == ".cl":
        for chip in chips or matrix.CHIPS:
            if chip in matrix.CHIPS:
                written |= matrix.write_case(path, chip, top, work)
        return written
    source = kernel.load(path)
    results = host.results(source, work)
    if not chips:
        written |= _write_bare(source, results, top, work)
    for chip in chips or ("gfx1100", "gfx1200"):
        if whole.is_chosen(source, chip):
            written |= whole.write_case(source, chip, results, top, work)
    return written


def main() -> int:
    parser = argparse.ArgumentParser(prog="kernel_corpus", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="kernel names, with wildcards")
    parser.add_argument("--root", type=Path, default=_HERE.parents[1] / "cases", help="where the cases go")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--chip", action="append", default=[], choices=whole.LANGUAGES, help="write only this chip's whole-kernel cases"
    )
    options = parser.parse_args()
    paths = [p for p in sorted(_HERE.glob("kernels/*.c*")) if any(fnmatch(p.stem, q) for q in options.patterns)]
    if not paths:
        parser.error("no kernel matches")

    cases: Counter[Path] = Counter()
    mnemonics: defaultdict[Path, set[str]] = defaultdict(set)
    failed = False
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(options.jobs) as pool:
        host.prepare(Path(work))
        jobs = {path: pool.submit(_generate, path, options.root, options.chip, Path(work)) for path in paths}
        for path, job in jobs.items():
            try:
                for target, used in job.result().items():
                    cases[target.parent] += 1
                    mnemonics[target.parent] |= used
            except CorpusError as error:
                print(f"{path.stem}: {error}", file=sys.stderr)
                failed = True
    for folder, count in sorted(cases.items()):
        print(f"{folder.relative_to(options.root)}: {count} cases, {len(mnemonics[folder])} mnemonics")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
