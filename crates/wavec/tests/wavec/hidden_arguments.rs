//! Which hidden arguments a kernel's metadata lists.
