#!/usr/bin/env python3
"""Times wavec beside LLVM 22 on cases, in one run. Time is processor time, on one thread.

warm  what a JIT feels, and the figure that counts: both are loaded libraries that have compiled before, and they take
      turns. So each call finds the processor's caches full of other work, as it does after a front end has run.
hot   wavec on the same module again at once. The gap to `warm` is what cache misses and mispredictions cost it.
cold  whole commands, start-up included: `wavec compile` against `llc`, after `opt` where needed.

LLVM parses text, runs `default<O2>` where the front end needs it, and emits an object, without verifying or linking.
wavec goes through to a loadable code object. A module that LLVM cannot compile is skipped.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_void_p
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, TypeVar

from common.commands import Failure
from common.corpus import Case, add_common_options, comparable, is_hsa, llvm_commands

T = TypeVar("T")
ROUNDS = 5
BUDGET_S = 0.25  # once LLVM has used this much on a module, it compiles an empty one in the remaining rounds
LARGE_KB = 20
EMPTY = b"define amdgpu_kernel void @k() {\n  ret void\n}\n"


class LlvmFailure(Failure):
    """There is nothing to compare with."""


class Llvm:
    PIC, OBJECT_FILE = 2, 1

    def __init__(self, mcpu: str, triple: bytes, level: int) -> None:
        self.level = level
        self.library = ctypes.CDLL("libLLVM-22.so")
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
            self.call(f"InitializeAMDGPU{part}")
        target = self.call("GetTargetFromName", b"amdgcn")
        self.machine = self.call("CreateTargetMachine", target, triple, mcpu.encode(), b"", level, self.PIC, 0)
        self.tuning = self.call("CreatePassBuilderOptions")
        layout = self.call(
            "CopyStringRepOfTargetData", self.call("CreateTargetDataLayout", self.machine), returns=c_char_p
        )
        self.header = b'target triple = "%s"\ntarget datalayout = "%s"\n' % (triple, layout.value)  # what `llc` assumes
        self.seconds(EMPTY, optimized=False)

    def call(self, name: str, *arguments: object, returns: type = c_void_p) -> Any:
        function = getattr(self.library, f"LLVM{name}")
        function.restype = returns
        return returns(function(*arguments))

    def attempt(self, name: str, *arguments: object, returns: type = c_int32) -> None:
        if self.call(name, *arguments, returns=returns):
            raise LlvmFailure(f"LLVM{name} failed")

    def seconds(self, text: bytes, optimized: bool) -> float:
        text, module, code, message = self.header + text, c_void_p(), c_void_p(), c_char_p()
        start = time.process_time()
        context = self.call("ContextCreate")
        source = self.call("CreateMemoryBufferWithMemoryRange", text, c_size_t(len(text)), b"module", True)
        self.attempt("ParseIRInContext", context, source, byref(module), byref(message))
        if not optimized and self.level > 0:
            self.attempt("RunPasses", module, b"default<O2>", self.machine, self.tuning, returns=c_void_p)
        self.attempt(
            "TargetMachineEmitToMemoryBuffer", self.machine, module, self.OBJECT_FILE, byref(message), byref(code)
        )
        self.call("DisposeMemoryBuffer", code)
        self.call("ContextDispose", context)
        return time.process_time() - start


class Wavec:
    class Input(ctypes.Structure):
        _fields_ = [("name", c_char_p), ("data", c_char_p), ("size", c_size_t)]

    class Result(ctypes.Structure):
        _fields_ = [("status", c_int32), ("data", c_void_p), ("size", c_size_t), ("diagnostic", c_char_p)]

    def __init__(self, library: Path, mcpu: str) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.wavec_compiler_new.restype = c_void_p
        self.library.wavec_compile.restype = POINTER(self.Result)
        self.compiler = c_void_p(self.library.wavec_compiler_new())
        self.setting = (c_char_p * 2)(b"mcpu", mcpu.encode())

    def seconds(self, text: bytes) -> float:
        arguments = self.compiler, byref(self.Input(b"module", text, len(text))), c_size_t(1), self.setting, c_size_t(1)
        start = time.process_time()
        result = self.library.wavec_compile(*arguments)
        spent = time.process_time() - start
        if result.contents.status:
            raise Failure(result.contents.diagnostic.decode().splitlines()[0])
        self.library.wavec_result_free(result)
        return spent


# Each library is loaded once in the worker, and so stays warm.
loaded_llvm, loaded_wavec = cache(Llvm), cache(Wavec)


def wavec_alone(options: Namespace, module: Path, mcpu: str) -> None:
    loaded_wavec(options.library, mcpu).seconds(module.read_bytes())


def take_turns(options: Namespace, module: Path, mcpu: str, optimized: bool) -> tuple[float, float, float]:
    """LLVM's seconds, then wavec's warm and hot. The machine's pace drifts, so all three come from the same rounds."""
    triple = b"amdgcn-amd-amdhsa" if is_hsa(module) else b"amdgcn"
    text, llvm = module.read_bytes(), loaded_llvm(mcpu, triple, int(options.against[-1]))
    wavec = loaded_wavec(options.library, mcpu)
    theirs: list[float] = []
    warm, hot = [], []
    for _ in range(ROUNDS):
        if sum(theirs) < BUDGET_S:
            theirs.append(llvm.seconds(text, optimized))
        else:
            llvm.seconds(EMPTY, optimized)
        warm.append(wavec.seconds(text))
        hot.append(min(wavec.seconds(text) for _ in range(2)))
    return median(theirs), median(warm), median(hot)


class Worker:
    """Runs the libraries in a process of their own, and starts another if one of them ends it."""

    pool: ProcessPoolExecutor | None = None

    def run(self, on_crash: Failure, work: Callable[..., T], *arguments: object) -> T:
        self.pool = self.pool or ProcessPoolExecutor(1, get_context("fork"), initializer=self.silence)
        try:
            return self.pool.submit(work, *arguments).result()
        except BrokenProcessPool:
            self.pool = None
            raise on_crash from None

    @staticmethod
    def silence() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def command_seconds(command: list[str], kind: type[Failure]) -> float:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise kind(f"{Path(command[0]).name} failed")
    return usage.ru_utime + usage.ru_stime


def compare(
    options: Namespace, worker: Worker, case: Case, module: Path, mcpu: str, work: Path
) -> tuple[float, dict[str, float]]:
    """LLVM's seconds as a library, and the ratios."""
    worker.run(Failure("wavec crashed"), wavec_alone, options, module, mcpu)
    theirs, warm, hot = worker.run(LlvmFailure("LLVM aborted"), take_turns, options, module, mcpu, case.optimized)
    commands = llvm_commands(module, mcpu, case.optimized, work / "llvm.o", options.against)
    theirs_cold = sum(command_seconds(command, LlvmFailure) for command in commands)
    command = [options.wavec, "compile", str(module), "--mcpu", mcpu, "-o", str(work / "wavec.hsaco")]
    cold = median(command_seconds(command, Failure) for _ in range(3))
    return theirs, {"warm": theirs / warm, "hot": theirs / hot, "cold": theirs_cold / cold}


def sampled(options: Namespace, name: str, mcpu: str) -> list[Case]:
    """Evenly spread, and the same in every run."""
    cases = comparable([name], mcpu)
    count = min(options.sample or len(cases), len(cases))
    return [cases[(2 * index + 1) * len(cases) // (2 * count)] for index in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_common_options(parser)
    parser.add_argument("--library", type=Path, help="wavec's C library (default: libwavec.so beside the program)")
    parser.add_argument("--sample", type=int, metavar="N", help="time only N cases of each suite that is named")
    parser.add_argument("--against", choices=["O2", "O0"], default="O2", help="LLVM's level (default: O2)")
    parser.add_argument(
        "--at-least", type=float, default=0, help="exit 1 if any suite's warm geometric mean is under this"
    )
    parser.add_argument(
        "--worst", type=float, default=0, help=f"exit 1 if any case over {LARGE_KB} KB is under this, warm"
    )
    options = parser.parse_args()
    options.against = f"-{options.against}"
    options.library = (options.library or Path(options.wavec).with_name("libwavec.so")).resolve()
    if not options.library.is_file():
        sys.exit(f"{options.library} not found: build it, or give --library")

    suites: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    left_out: Counter[str] = Counter()
    large, worker = [], Worker()
    print(f"{'case':52} {'KB':>7} {'LLVM ms':>10} {'wavec ms':>9} {'warm':>7} {'hot':>7} {'cold':>7}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for mcpu in options.mcpu.split(","):
            for case in (case for name in options.suites for case in sampled(options, name, mcpu)):
                if not (module := case.module_for(mcpu, work)):
                    continue
                try:
                    theirs, ratios = compare(options, worker, case, module, mcpu, work)
                except Failure as failure:
                    outcome = "skipped" if isinstance(failure, LlvmFailure) else "failed"
                    print(f"{outcome.upper()} {case.name} {mcpu}: {failure}", flush=True)
                    left_out[outcome] += 1
                    continue
                for name, ratio in ratios.items():
                    suites[case.suite][name].append(ratio)
                size = module.stat().st_size / 1000
                if size > LARGE_KB:
                    large.append(ratios["warm"])
                times = f"{theirs * 1e3:10.1f} {theirs / ratios['warm'] * 1e3:9.2f}"
                print(
                    f"{case.name + ' ' + mcpu:52} {size:7.0f} {times}",
                    *(f"{each:7.1f}" for each in ratios.values()),
                    flush=True,
                )

    if not suites:
        sys.exit("no module compiled")
    means = {
        suite: {name: geometric_mean(ratios) for name, ratios in columns.items()} for suite, columns in suites.items()
    }
    for suite, columns in means.items():
        print(f"{suite:12}", "  ".join(f"{name} {mean:5.1f}x" for name, mean in columns.items()))
    worst = min(large, default=float("inf"))
    summary = ", ".join(
        f"{suite} {columns['warm']:.1f}x (cold {columns['cold']:.1f}x)" for suite, columns in means.items()
    )
    print(
        f"against LLVM {options.against}: {summary}; worst large case {worst:.1f}x, "
        f"{left_out['skipped']} skipped, {left_out['failed']} failed"
    )
    slow = min(columns["warm"] for columns in means.values()) < options.at_least or worst < options.worst
    sys.exit(1 if left_out["failed"] or slow else 0)


if __name__ == "__main__":
    main()
