"""Times tinygrad's own LLVM compiler beside wavec, on the kernels of a few models. It needs libLLVM, and no GPU."""

import argparse
import importlib
import time
from collections.abc import Callable
from typing import cast

from tinygrad import Context, Device, Tensor, nn
from tinygrad.device import Compiler
from tinygrad.runtime.support import compiler_llvm


def matmul() -> None:
    (Tensor.empty(1024, 1024, dtype="half") @ Tensor.empty(1024, 1024, dtype="half")).realize()


def attention() -> None:
    query, key, value = (Tensor.empty(4, 8, 256, 64) for _ in range(3))
    query.scaled_dot_product_attention(key, value, is_causal=True).realize()


def training_step() -> None:
    first, second, dense = nn.Conv2d(1, 32, 5), nn.Conv2d(32, 64, 3), nn.Linear(1600, 10)
    optimizer = nn.optim.Adam(nn.state.get_parameters([first, second, dense]))
    with Context(TRAINING=1):
        features = Tensor.empty(64, 1, 28, 28)
        for layer in first, second:
            features = cast(Tensor, layer(features).relu().max_pool2d())
        scores = dense(features.flatten(1))
        scores.sparse_categorical_crossentropy(Tensor.empty(64, dtype="int32")).backward()
        optimizer.step()


def kernels_of(model: Callable[[], None], arch: str) -> list[str]:
    sources: list[str] = []

    class Recorder(Compiler):
        def compile(self, src: str) -> bytes:
            sources.append(src)
            return b""

    with Context(DEV=f"NULL:AMDLLVM:{arch}", PARALLEL=0):
        Device["NULL"].renderer.compiler = Recorder()
        model()
    return sources


def seconds(compiler: Compiler, sources: list[str]) -> float:
    """The processor time of the best of three rounds."""

    def one_round() -> float:
        start = time.process_time()
        for source in sources:
            compiler.compile(source)
        return time.process_time() - start

    return min(one_round() for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpu", default="gfx1100")
    arch = parser.parse_args().mcpu
    llvm = compiler_llvm.AMDLLVMCompiler(arch)
    importlib.import_module("wavec.tinygrad")
    ours = compiler_llvm.AMDLLVMCompiler(arch)
    print(f"{'model':16}{'kernels':>8}{'LLVM ms':>10}{'wavec ms':>10}{'ratio':>8}")
    for model in matmul, attention, training_step:
        sources = kernels_of(model, arch)
        slow, fast = seconds(llvm, sources), seconds(ours, sources)
        print(f"{model.__name__:16}{len(sources):8}{1000 * slow:10.1f}{1000 * fast:10.1f}{slow / fast:8.1f}")


if __name__ == "__main__":
    main()
