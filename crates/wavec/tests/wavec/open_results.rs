//! Results that the IR leaves open, where wavec gives what LLVM's code gives.
