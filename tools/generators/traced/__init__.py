"""Random kernels that carry every flag, range and alignment that their one launch allows, and their right answers.

The kernel is first run by a model in Python, which gives the answer and notes what held
at every instruction. Only then is the IR written, with the flags (nsw, nuw, exact, disjoint,
nneg, samesign, inbounds, nnan, ninf), alignments, ranges and loop tests that the trace allows,
and without the guards that it never needed. So the launch has no undefined behaviour, but the
compiler cannot tell why. A seed always gives the same case; it needs only Python.

The seed modulo 4 picks what the kernel mostly does:
    0  integers of any width, scalars and vectors
    1  half, bfloat, float and double, with NaNs, zeros and denormals; 16-bit vectors
    2  overlapping accesses to global memory, LDS and scratch, through wrapping indices
    3  all of these, with cross-lane operations under divergent control flow

Each work-item owns one row of each writable object, and reads other rows only between barriers.
Values that nothing else uses go to its row of `out`, the first argument.

Each of builder, arithmetic, memory and kernel extends the class of the one before.
"""

from .kernel import write_case

__all__ = ["write_case"]
