"""Turns a launch of a case into a `wavec run` command line, and judges what the run wrote."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.corpus import Case, Json

Array = NDArray[Any]


def array(case: Case, spec: str | Json) -> Array:
    if isinstance(spec, str):
        return np.asarray(np.load(case.folder / spec))
    dtype = np.dtype(spec["dtype"])
    if "count" in spec:
        return np.frombuffer(b"\xcd" * (spec["count"] * dtype.itemsize), dtype)
    convert = float if dtype.kind == "f" else int
    with np.errstate(over="ignore"):
        return np.array([0 if value is None else convert(value) for value in spec["values"]], dtype)


def arguments(case: Case, launch: Json, code: Path, folder: Path) -> list[str]:
    """The words after `wavec run`. Inputs and results go into `folder`."""
    words = [code, "--kernel", launch["kernel"], "--out", folder, "--stats", folder / "stats.json"]
    for option in ("groups", "block"):
        words += [f"--{option}", ",".join(map(str, launch[option]))]
    if launch.get("dynamic_lds"):
        words += ["--dynamic-lds", launch["dynamic_lds"]]
    for index, arg in enumerate(launch["args"]):
        if "buffer" in arg:
            np.save(folder / f"in{index}.npy", array(case, arg["buffer"]))
        words += ["--arg", arg.get("value", folder / f"in{index}.npy")]
    return [str(word) for word in words]


def matches(got: Array, want: Array, arg: Json) -> Array:
    if arg.get("as") == "bfloat16":
        got, want = ((bits.astype(np.uint32) << 16).view(np.float32) for bits in (got, want))
        ulp_scale = 1 << 16
    elif want.dtype.kind == "f":
        ulp_scale = 1
    else:
        return np.asarray(got == want)
    with np.errstate(all="ignore"):
        ulp = np.spacing(np.minimum(np.abs(want), np.nextafter(np.finfo(want.dtype).max, 0, dtype=want.dtype)))
        got, want, ulp = (values.astype(np.float64) for values in (got, want, ulp))
        slack = arg.get("ulp", 0) * ulp * ulp_scale + arg.get("atol", 0) + arg.get("rtol", 0) * np.abs(want)
        near = np.isfinite(want) & (np.abs(got - want) <= slack)
        return np.asarray((got == want) | near | (np.isnan(got) & np.isnan(want)))


def verify(case: Case, launch: Json, folder: Path) -> str:
    """What is wrong with the results in `folder`; empty if nothing is."""
    for index, arg in enumerate(launch["args"]):
        if "expect" not in arg:
            continue
        result = folder / f"arg{index}.npy"
        if not result.exists():
            return f"{result.name} was not written"
        want = array(case, arg["expect"]).ravel()
        raw = np.load(result).tobytes()
        if len(raw) < want.nbytes:
            return f"argument {index} has {len(raw)} bytes, expected {want.nbytes}"
        got = np.frombuffer(raw[: want.nbytes], want.dtype)
        right = matches(got, want, arg)
        if isinstance(arg["expect"], dict) and "values" in arg["expect"]:
            right |= np.array([value is None for value in arg["expect"]["values"]])
        if not right.all():
            at = int(np.argmin(right))
            return f"argument {index}[{at}] is {got[at]}, expected {want[at]} ({(~right).sum()} of {right.size} wrong)"
    return ""
