"""Times a kernel that calls `sin` from a library: wavec beside llvm-link and llc, which link only what is needed."""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

KERNEL = """target triple = "amdgcn-amd-amdhsa"
declare float @SIN(float)
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %p, i32 %id
  %x = load float, ptr addrspace(1) %at
  %y = call float @SIN(float %x)
  store float %y, ptr addrspace(1) %at
  ret void
}"""
# What the kernel needs of ROCm's libraries on gfx1100.
ROCM_FILES = ["ocml", "oclc_isa_version_1100", "oclc_finite_only_off", "oclc_unsafe_math_off"]


def milliseconds(folder: str, *commands: list[str | Path]) -> float:
    """The processor time of the best of ten rounds."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def one_round() -> float:
        start = spent()
        for command in commands:
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return spent() - start

    return 1000 * min(one_round() for _ in range(10))


def compare(wavec: str, function: str, flag: str, path: Path, libraries: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ll").write_text(KERNEL.replace("SIN", function))
        ours = milliseconds(folder, [wavec, "compile", "k.ll", "--mcpu", "gfx1100", flag, path])
        link: list[str | Path] = ["llvm-link-22", "--only-needed", "--internalize", "k.ll", *libraries, "-o", "k.bc"]
        theirs = milliseconds(folder, link, ["llc-22", "-mcpu=gfx1100", "-filetype=obj", "k.bc"])
    print(f"{function}: wavec {ours:.1f} ms, LLVM {theirs:.1f} ms, {theirs / ours:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wavec", default="wavec")
    parser.add_argument("--device-libs", type=Path, help="the folder that holds ocml.bc")
    parser.add_argument("--libclc", type=Path, help="libclc's file for amdgcn-amd-amdhsa")
    arguments = parser.parse_args()
    if arguments.device_libs:
        folder = arguments.device_libs.resolve()
        compare(arguments.wavec, "__ocml_sin_f32", "--device-libs", folder, [folder / f"{n}.bc" for n in ROCM_FILES])
    if arguments.libclc:
        compare(arguments.wavec, "_Z3sinf", "--link", arguments.libclc.resolve(), [arguments.libclc.resolve()])


if __name__ == "__main__":
    main()
