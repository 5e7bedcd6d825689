//! How much scratch a lane gets.
//!
//! A kernel that recurses, calls through a pointer or has an `alloca` of unknown size cannot say how much stack it
//! needs. The runtime then gives it a size that the user sets, and nothing on the GPU checks for overflow. The sizes
//! here are those of ROCm's CLR (`submitKernelInternal`).

const HIP_DEFAULT_STACK: usize = 1024;
const MAX_RUNTIME_STACK: usize = 16 << 10;
/// What the emulator adds to the fixed size if the launch names no stack size.
const SPARE_STACK: usize = 128 << 10;

/// The scratch of each lane, with the reason for its size.
#[derive(Clone, Copy, Debug)]
pub enum Stack {
    /// The kernel says how many bytes it needs.
    Fixed(usize),
    /// A dynamic stack of the size that the runtime would give.
    Enforced(usize),
    /// A dynamic stack with room to spare, so that the launch can tell how much it needs.
    Measured { fixed: usize },
}

fn runtime_size(fixed: usize, stack_size: usize) -> usize {
    fixed.max(stack_size).min(MAX_RUNTIME_STACK)
}

impl Stack {
    pub fn dynamic(fixed: usize, stack_size: Option<u32>) -> Stack {
        match stack_size {
            Some(size) => Stack::Enforced(runtime_size(fixed, size as usize)),
            None => Stack::Measured { fixed },
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Stack::Fixed(bytes) | Stack::Enforced(bytes) => bytes,
            Stack::Measured { fixed } => fixed + SPARE_STACK,
        }
    }

    /// What messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Stack::Enforced(MAX_RUNTIME_STACK) => "the lane's scratch, the largest stack that the runtime gives",
            Stack::Enforced(_) => "the lane's scratch, a stack of the launch's stack size",
            Stack::Fixed(_) | Stack::Measured { .. } => "the lane's scratch",
        }
    }

    /// A note if `peak` bytes fit here, but would not under HIP's defaults.
    pub fn note(self, peak: usize) -> Option<String> {
        let Stack::Measured { fixed } = self else { return None };
        let given = runtime_size(fixed, HIP_DEFAULT_STACK);
        if peak <= given {
            return None;
        }
        let advice = if peak <= MAX_RUNTIME_STACK {
            "raise hipLimitStackSize".to_owned()
        } else {
            format!("no setting gives more than {MAX_RUNTIME_STACK}")
        };
        Some(format!("the stack grows to {peak} bytes a lane, but by default HIP gives this kernel {given}: {advice}"))
    }
}
