//! What OpenCL runtimes read from a kernel's metadata.
