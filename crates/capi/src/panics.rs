//! Reports a panic without taking a lock.
//!
//! Rust's default hook holds a global lock while it prints. If another thread forks meanwhile, the child inherits that
//! lock with no thread to release it, and hangs at its own first panic. Pools of compiling processes fork just so.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

/// The loader calls it. Setting the hook at the first call would itself take a lock, which a fork could catch held.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
pub static CONSTRUCTOR: extern "C" fn() = set_hook;

extern "C" fn set_hook() {
    std::panic::set_hook(Box::new(|info| {
        // SAFETY: the descriptor is only written to, and never closed.
        let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(2) });
        let _ = stderr.write_all(format!("wavec {info}\n").as_bytes());
    }));
}
