"""Measures one module on one processor, with wavec and with LLVM."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

# A machine's speed drifts. So each round times both tools, each on the module and on an empty kernel.
ROUNDS = 9
# wavec's runs are short, so a round has several.
WAVEC_RUNS_PER_ROUND = 3
# A difference of two processes' times that is under this is noise.
FLOOR_S = 5e-5

Command = list[str | Path]


class Failed(Exception):
    """A tool stopped with an error."""


@dataclass(frozen=True)
class Tools:
    wavec: str
    llc: str
    opt: str | None
    mcpu: str
    work: Path

    def wavec_command(self, module: Path, out: str = "wavec.o") -> Command:
        return [self.wavec, "compile", module, "--mcpu", self.mcpu, "-o", self.work / out]

    def llvm_commands(self, module: Path, out: str = "llvm.o") -> list[Command]:
        flags: Command = ["-O2", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={self.mcpu}"]
        if not self.opt:
            return [[self.llc, *flags, "-filetype=obj", module, "-o", self.work / out]]
        # The verifier refuses tinygrad's allocas, which are in address space 0.
        flags.append("-disable-verify")
        optimized = self.work / "optimized.bc"
        return [
            [self.opt, *flags, module, "-o", optimized],
            [self.llc, *flags, "-filetype=obj", optimized, "-o", self.work / out],
        ]

    def empty_module(self) -> Path:
        path = self.work / "empty.ll"
        path.write_text("define amdgpu_kernel void @k() {\n  ret void\n}\n")
        return path


@dataclass(frozen=True)
class Measurement:
    name: str
    wavec_s: float
    llvm_s: float
    # wavec's over LLVM's. Only a module with a launch has `executed` and `cycles`.
    ratios: dict[str, float]
    pass_ms: dict[str, float]

    @property
    def speedup(self) -> float:
        return self.llvm_s / self.wavec_s


def run(command: Command) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise Failed(f"{Path(command[0]).name}: {done.stderr.strip()}")
    return done


def processor_seconds(*commands: Command) -> float:
    total = 0.0
    for command in commands:
        child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            run(command)  # for its message
        total += usage.ru_utime + usage.ru_stime
    return total


def start_up_seconds(tools: Tools) -> tuple[float, float]:
    """What wavec and LLVM take for an empty kernel."""
    empty = tools.empty_module()
    ours, theirs = tools.wavec_command(empty), tools.llvm_commands(empty)
    rounds = [(processor_seconds(ours), processor_seconds(*theirs)) for _ in range(ROUNDS * WAVEC_RUNS_PER_ROUND)]
    return median(each[0] for each in rounds), median(each[1] for each in rounds)


def net_seconds(tools: Tools, module: Path) -> tuple[float, float]:
    """What wavec and LLVM take for `module`, less their start-up."""
    empty = tools.empty_module()
    ours, theirs = [], []
    for _ in range(ROUNDS):
        idle = processor_seconds(*tools.llvm_commands(empty, "empty.o"))
        theirs.append(processor_seconds(*tools.llvm_commands(module)) - idle)
        for _ in range(WAVEC_RUNS_PER_ROUND):
            idle = processor_seconds(tools.wavec_command(empty, "empty.o"))
            ours.append(processor_seconds(tools.wavec_command(module)) - idle)
    return max(median(ours), FLOOR_S), max(median(theirs), FLOOR_S)


def pass_milliseconds(command: Command) -> dict[str, float]:
    """The least that each pass takes in a few runs."""
    least: dict[str, float] = {}
    for _ in range(5):
        for name, time, *_ in map(str.split, run([*command, "--time-passes"]).stderr.splitlines()):
            least[name] = min(float(time), least.get(name, float("inf")))
    del least["total"]
    return least


def static_figures(tools: Tools, code: Path) -> dict[str, float]:
    kernels = [each["resources"] for each in json.loads(run([tools.wavec, "abi", "--json", code]).stdout)["kernels"]]
    return {"size": sum(each["code_bytes"] for each in kernels), "vgprs": sum(each["vgprs"] for each in kernels)}


def emulated_figures(tools: Tools, code: Path, launch: dict[str, Any]) -> dict[str, float]:
    stats = tools.work / "stats.json"
    arguments = [word for argument in launch["args"] for word in ("--arg", argument)]
    shape = ["--groups", launch["groups"], "--block", launch["block"]]
    run([tools.wavec, "run", code, *shape, *arguments, "--stats", stats])
    counted = json.loads(stats.read_text())
    return {"executed": counted["instructions"], "cycles": counted["cycles"]}


def measure(tools: Tools, module: Path, launch: dict[str, Any] | None) -> Measurement:
    wavec_s, llvm_s = net_seconds(tools, module)
    ours, theirs = (
        static_figures(tools, code) | (emulated_figures(tools, code, launch) if launch else {})
        for code in (tools.work / "wavec.o", tools.work / "llvm.o")
    )
    ratios = {name: ours[name] / theirs[name] for name in ours if ours[name] and theirs[name]}
    return Measurement(module.stem, wavec_s, llvm_s, ratios, pass_milliseconds(tools.wavec_command(module)))
