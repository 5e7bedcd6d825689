"""Runs each recipe in docs/recipes.md that shows its output."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RECIPE = re.compile(
    r"^## ([^\n]+)\n(?:(?!\n## ).)*?```(sh|python)\n((?:(?!```).)*)```\n\n```text\n(.*?)```", re.MULTILINE | re.DOTALL
)
RECIPES = {title: rest for title, *rest in RECIPE.findall((ROOT / "docs" / "recipes.md").read_text())}


def has_nightly_source() -> bool:
    command = ["rustup", "component", "list", "--installed", "--toolchain", "nightly"]
    return (
        bool(shutil.which("rustup")) and b"rust-src" in subprocess.run(command, check=False, capture_output=True).stdout
    )


@pytest.mark.parametrize("title", ["OpenCL C", "HIP", "Rust", "Zig", "Python", "tinygrad", "Triton"])
def test_recipe(title: str, rocm: Path, tmp_path: Path) -> None:
    if title == "Rust" and not has_nightly_source():
        pytest.skip("there is no nightly Rust with rust-src")
    language, recipe, output = RECIPES[title]
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("target"))
    zig_from_pypi = f'zig() {{ "{sys.executable}" -m ziglang "$@"; }}\n'
    (folder / "recipe").write_text(zig_from_pypi + recipe if language == "sh" else recipe)
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "ROCM_BITCODE": str(rocm / "lib" / "amdgcn" / "bitcode"),
        "TRITON_CACHE_DIR": str(tmp_path / "cache"),
    }
    command = ["bash", "-e"] if language == "sh" else [sys.executable]
    assert subprocess.check_output([*command, "recipe"], cwd=folder, env=environment, text=True) == output
