"""Measures one module on one processor, with wavec and with LLVM."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A command runs again until it has used this much processor time, and its quickest run counts.
REPEAT_FOR_S = 0.3
MOST_RUNS = 100
# A difference of two processes' times that is under this is noise.
FLOOR_S = 5e-5

Command = list[str | Path]


class Failed(Exception):
    """A tool stopped with an error."""


@dataclass(frozen=True)
class Tools:
    wavec: str
    llc: str
    mcpu: str
    work: Path

    def commands(self, module: Path) -> tuple[Command, Command]:
        """The commands that write `wavec.o`, which is a loadable code object, and `llvm.o`."""
        llc: Command = [self.llc, "-O2", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={self.mcpu}", "-filetype=obj"]
        return (
            [self.wavec, "compile", module, "--mcpu", self.mcpu, "-o", self.work / "wavec.o"],
            [*llc, module, "-o", self.work / "llvm.o"],
        )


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


def processor_seconds(command: Command) -> float:
    run(command)
    times: list[float] = []
    while sum(times) < REPEAT_FOR_S and len(times) < MOST_RUNS:
        child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def start_up_seconds(tools: Tools) -> list[float]:
    """What wavec and llc take for an empty kernel."""
    empty = tools.work / "empty.ll"
    empty.write_text("define amdgpu_kernel void @k() {\n  ret void\n}\n")
    return [processor_seconds(command) for command in tools.commands(empty)]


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


def measure(tools: Tools, module: Path, launch: dict[str, Any] | None, start_up: list[float]) -> Measurement:
    commands = tools.commands(module)
    wavec_s, llvm_s = (
        max(processor_seconds(each) - idle, FLOOR_S) for each, idle in zip(commands, start_up, strict=True)
    )
    ours, theirs = (
        static_figures(tools, code) | (emulated_figures(tools, code, launch) if launch else {})
        for code in (tools.work / "wavec.o", tools.work / "llvm.o")
    )
    ratios = {name: ours[name] / theirs[name] for name in ours if ours[name] and theirs[name]}
    return Measurement(module.stem, wavec_s, llvm_s, ratios, pass_milliseconds(commands[0]))
