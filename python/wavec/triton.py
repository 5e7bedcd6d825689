"""Makes wavec the last stages of Triton's AMD back end. It is written for Triton 3.7 to 3.9."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triton import knobs

import wavec

__all__ = ["install"]


def _name_kernel(ir: str, metadata: dict[str, Any]) -> str:
    """Triton stores what this stage gives as text, so the IR is passed on to the next."""
    kernel = re.search(r'^define [^@\n]*amdgpu_kernel [^@\n]*@(?:"([^"]+)"|([^(]+))', ir, re.MULTILINE)
    if kernel is None:
        raise wavec.InputError("the module that Triton made has no kernel")
    # A quoted name has its bytes outside ASCII escaped.
    unescaped = re.sub(
        rb"\\([0-9A-F]{2})", lambda escape: bytes([int(escape[1], 16)]), (kernel[1] or kernel[2]).encode()
    )
    metadata["name"] = unescaped.decode()
    return ir


@dataclass(frozen=True)
class _Hook:
    earlier: Callable[..., Any] | None

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        """Triton calls it with nothing to ask for its cache key, and with a back end to have the stages edited."""
        if not arguments:
            key = f"wavec {wavec.__version__} {self.earlier() if self.earlier else ''}"
            return key, hashlib.sha256(key.encode()).hexdigest()
        backend, stages, options = arguments[:3]
        if backend.target.backend == "hip":
            stages["amdgcn"] = _name_kernel
            stages["hsaco"] = lambda ir, _: wavec.compile(ir, options.arch, fp_contract=options.enable_fp_fusion)
        if self.earlier:
            self.earlier(*arguments)
        return None


def install() -> None:
    """Has wavec compile each AMD kernel from LLVM IR on. A hook that is already installed still runs, after it."""
    earlier = knobs.runtime.add_stages_inspection_hook
    if not isinstance(earlier, _Hook):
        knobs.runtime.add_stages_inspection_hook = _Hook(earlier)
