"""Builds the command and the C library with Cargo, and puts both in the wheel."""

import json
import os
import shutil
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("wavec cannot be installed as editable; leave out -e")
        cargo = shutil.which(os.environ.get("CARGO", "cargo"))
        if cargo is None:
            raise RuntimeError("building wavec needs Rust, but `cargo` is not on the PATH")
        command = [cargo, "build", "--release", "--locked", "-p", "wavec-cli", "-p", "wavec-capi"]
        command.append("--message-format=json-render-diagnostics")
        messages = subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, check=True).stdout
        for message in map(json.loads, messages.splitlines()):
            if message.get("executable"):
                build_data["shared_scripts"][message["executable"]] = "wavec"
            for path in message.get("filenames", []):
                if os.path.basename(path) in ("libwavec.so", "libwavec.dylib"):
                    build_data["force_include"][path] = "wavec/libwavec.so"
        # The library is loaded with ctypes, so one wheel serves every version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
