//! Puts the start of glibc's heap on huge pages.
//!
//! A compilation is so short that first touches of memory take a sixth of it. One huge page holds a typical
//! compilation, and costs what 80 small ones do. Programs that use the library reuse a `Compiler` instead.

const HUGE_PAGE: usize = 2 << 20;
/// Only address space, until it is used.
const RESERVED: usize = 24 << 20;

#[allow(unsafe_code)]
pub fn use_huge_pages() {
    // SAFETY: nothing reads or writes the blocks, and neither the settings nor the advice change any contents.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * RESERVED as i32);
        libc::mallopt(libc::M_MMAP_THRESHOLD, (RESERVED + HUGE_PAGE) as i32);
        let block = std::hint::black_box(libc::malloc(RESERVED));
        libc::mallopt(libc::M_MMAP_THRESHOLD, HUGE_PAGE as i32);
        if block.is_null() {
            return;
        }
        let gap = block.addr().next_multiple_of(HUGE_PAGE) - block.addr();
        libc::madvise(block.wrapping_byte_add(gap), RESERVED - HUGE_PAGE, libc::MADV_HUGEPAGE);
        // The part before the boundary stays taken, and the rest serves what is allocated next.
        std::hint::black_box(libc::realloc(block, gap.max(1)));
    }
}
