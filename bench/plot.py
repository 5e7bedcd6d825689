"""Draws compile time beside LLVM's, and code size beside LLVM's."""

from pathlib import Path

from matplotlib.figure import Figure
from measure import Measurement


def draw(results: list[Measurement], title: str, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    figure.suptitle(title)
    times, sizes = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)

    llvm_ms = [each.llvm_s * 1e3 for each in results]
    times.loglog(llvm_ms, [each.wavec_s * 1e3 for each in results], "o", markersize=4)
    ends = [min(llvm_ms), max(llvm_ms)]
    for speedup, style in ((15, ":"), (40, "--"), (100, "-")):
        times.plot(ends, [end / speedup for end in ends], style, color="grey", label=f"{speedup} times faster")
    times.set(xlabel="LLVM -O2, ms", ylabel="wavec, ms", title="Compile time")
    times.legend()

    sizes.plot(sorted(each.ratios["size"] for each in results if "size" in each.ratios), "o", markersize=4)
    sizes.axhline(1, color="grey")
    sizes.set(xlabel="modules, best first", ylabel="wavec's over LLVM's", title="Code size")
    figure.savefig(path, dpi=90, metadata={"Software": None} if path.suffix == ".png" else None)
