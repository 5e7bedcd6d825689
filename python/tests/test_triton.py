# mypy: allow-untyped-decorators
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import wavec
import wavec.triton

TARGETS = [GPUTarget("hip", "gfx942", 64), GPUTarget("hip", "gfx1100", 32), GPUTarget("hip", "gfx1201", 32)]
each_target = pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.arch)


@triton.jit
def softmax(out: tl.tensor, rows: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(rows + at, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), mask=columns < width)


@triton.jit
def matmul(out: tl.tensor, left: tl.tensor, right: tl.tensor, depth: tl.tensor, BLOCK: tl.constexpr) -> None:
    across, down = tl.arange(0, BLOCK)[None, :], tl.arange(0, BLOCK)[:, None]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, depth, BLOCK):
        total += tl.dot(tl.load(left + down * depth + k + across), tl.load(right + (k + down) * BLOCK + across))
    tl.store(out + down * BLOCK + across, total)


SOFTMAX = ASTSource(softmax, {"out": "*fp32", "rows": "*fp32", "width": "i32", "BLOCK": "constexpr"}, {"BLOCK": 512})
MATMUL = ASTSource(
    matmul, {"out": "*fp32", "left": "*fp16", "right": "*fp16", "depth": "i32", "BLOCK": "constexpr"}, {"BLOCK": 32}
)


@pytest.fixture(autouse=True)
def fresh_triton(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    yield
    triton.knobs.runtime.add_stages_inspection_hook = None


def launch(source: ASTSource, target: GPUTarget, groups: int, *arguments: Any) -> None:
    wavec.triton.install()
    kernel = triton.compile(source, target)
    metadata, code = kernel.metadata, kernel.asm["hsaco"]
    assert code == wavec.compile(kernel.asm["llir"], target.arch, fp_contract=True)
    block = metadata.num_warps * target.warp_size
    # Triton appends two pointers to scratch buffers, which these kernels do not use.
    arguments += (None, None)
    wavec.run(
        code, *arguments, groups=groups, block=block, kernel=metadata.name, dynamic_lds=metadata.shared, strict=True
    )


@each_target
def test_softmax(target: GPUTarget) -> None:
    rows = np.random.default_rng(0).standard_normal((3, 300), np.float32)
    out = np.zeros_like(rows)
    launch(SOFTMAX, target, 3, out, rows, np.int32(300))
    np.testing.assert_allclose(out, np.exp(rows) / np.exp(rows).sum(1, keepdims=True), rtol=1e-5)


@each_target
def test_matmul(target: GPUTarget) -> None:
    random = np.random.default_rng(0)
    left, right = (random.standard_normal(shape).astype(np.float16) for shape in [(32, 96), (96, 32)])
    out = np.zeros((32, 32), np.float32)
    launch(MATMUL, target, 1, out, left, right, np.int32(96))
    np.testing.assert_allclose(out, left.astype(np.float32) @ right.astype(np.float32), atol=1e-3)


def test_code_from_llvm_is_not_taken_from_the_cache_and_an_earlier_hook_still_runs() -> None:
    calls: list[int] = []

    def earlier(*arguments: Any) -> tuple[str, str]:
        calls.append(len(arguments))
        return "key", "hash"

    triton.knobs.runtime.add_stages_inspection_hook = earlier
    from_llvm = triton.compile(SOFTMAX, TARGETS[1]).asm["hsaco"]
    wavec.triton.install()
    wavec.triton.install()
    assert triton.compile(SOFTMAX, TARGETS[1]).asm["hsaco"] != from_llvm
    assert calls == [0, 5, 0, 5]
