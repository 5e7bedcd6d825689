"""Finds cases, and builds them with LLVM. tools/README.md gives their format."""

import argparse
import hashlib
import json
import lzma
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common.commands import WAVEC, run

# An object of case.json.
Json = dict[str, Any]

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wavec-corpus"


@dataclass
class Case:
    folder: Path
    spec: Json

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def suite(self) -> str:
        return self.folder.parent.name

    @property
    def optimized(self) -> bool:
        return bool(self.spec.get("optimized", True))

    def launches(self, mcpu: str) -> list[Json]:
        mcpu = self.lender(mcpu)
        return [each for each in self.spec.get("launches", []) if mcpu in each.get("only", [mcpu])]

    def lender(self, mcpu: str) -> str:
        """The processor whose module and launches serve for `mcpu`."""
        return str(self.spec.get("borrow", {}).get(mcpu, mcpu))

    def module(self, stem: str, work: Path) -> Path | None:
        """The module `stem` as plain text, unpacked into `work` if need be."""
        plain, packed = self.folder / f"{stem}.ll", self.folder / f"{stem}.ll.xz"
        if packed.exists():
            plain = work / plain.name
            plain.write_bytes(lzma.decompress(packed.read_bytes()))
        return plain if plain.exists() else None

    def module_for(self, mcpu: str, work: Path) -> Path | None:
        return self.module(self.lender(mcpu), work) or self.module("module", work)


def folder_named(name: str) -> Path:
    """A suite or case of the corpus, or else any folder."""
    corpus = os.environ.get("WAVEC_CORPUS")
    if corpus and Path(corpus, name).is_dir():
        return Path(corpus, name).resolve()
    if not Path(name).is_dir():
        sys.exit(f"{name} is no folder, " + (f"here or in {corpus}" if corpus else "and WAVEC_CORPUS names no corpus"))
    return Path(name).resolve()


def find_cases(names: list[str]) -> list[Case]:
    cases = []
    for name in names:
        found = sorted(folder_named(name).rglob("case.json"))
        if not found:
            sys.exit(f"no case under {name}")
        cases += [Case(path.parent, json.loads(path.read_text())) for path in found]
    return cases


def comparable(names: list[str], mcpu: str) -> list[Case]:
    """The cases that LLVM compiles right for `mcpu`."""
    cases = find_cases(names)
    return [
        case
        for case in cases
        if mcpu in case.spec.get("only", [mcpu]) and not {"llvm_fails", "error"} & case.spec.keys()
    ]


def is_hsa(module: Path) -> bool:
    triple = re.search(r'^target triple = "([^"]*)"', module.read_text(errors="replace"), re.MULTILINE)
    return triple is None or "amdhsa" in triple[1]


def asks_for_old_code_object(module: Path) -> bool:
    """Whether its code object version is one that generic targets do not have."""
    return bool(re.search(r'"amdhsa_code_object_version", i32 [45]00', module.read_text(errors="replace")))


def llvm_commands(
    module: Path, mcpu: str, optimized: bool, out: Path, level: str = "-O2", mattr: str = ""
) -> list[list[str]]:
    """What an LLVM user runs to turn `module` into the relocatable object `out`."""
    target = [f"-mcpu={mcpu}"] + (["-mtriple=amdgcn-amd-amdhsa"] if is_hsa(module) else [])
    if mattr:
        target.append(f"-mattr={mattr}")
    if not optimized:
        target.append("-disable-verify")  # tinygrad puts allocas in address space 0, and skips the verifier too
    commands = []
    if not optimized and level != "-O0":
        commands.append(["opt-22", "-O2", *target, str(module), "-o", f"{out}.bc"])
        module = Path(f"{out}.bc")
    return commands + [["llc-22", level, *target, "-filetype=obj", str(module), "-o", str(out)]]


def llvm_object(module: Path, mcpu: str, optimized: bool, mattr: str = "") -> Path:
    key = hashlib.sha256(module.read_bytes() + f"{mcpu} {optimized}{mattr}".encode()).hexdigest()
    cached = CACHE / f"{key}.o"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            out = Path(work) / "module.o"
            for command in llvm_commands(module, mcpu, optimized, out, mattr=mattr):
                run(*command)
            out.rename(cached)
    return cached


def link(objects: list[Path], out: Path) -> Path:
    run("ld.lld-22", "-shared", "--no-undefined", *objects, "-o", out)
    return out


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="+", help="suites or cases under the corpus, or folders of cases")
    parser.add_argument("--mcpu", default="gfx1100", help="processors, separated by commas (default: gfx1100)")
    parser.add_argument("--wavec", default=WAVEC, help="the program under test")
