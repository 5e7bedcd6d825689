//! Fits glibc's heap to a process that compiles once and ends. Users of the library reuse a `Compiler` instead.
//!
//! First touches of memory would take a sixth of a typical compilation, and finding small blocks a fifteenth. So the
//! heap lies on huge pages, each of which costs what 80 small ones do, and the first small blocks come from one arena.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Only address space, until it is used.
const RESERVED: usize = 24 << 20;
/// Its blocks are never reused, so this is also the most that it wastes.
const ARENA_BYTES: usize = 384 << 10;
const LARGEST_IN_ARENA: usize = 1 << 10;
/// As `malloc` gives.
const ALIGN: usize = 16;

struct Heap {
    arena: AtomicPtr<u8>,
    /// The arena's blocks are cut from its end, so this is also where the last one starts.
    left: AtomicUsize,
}

#[global_allocator]
static HEAP: Heap = Heap { arena: AtomicPtr::new(std::ptr::null_mut()), left: AtomicUsize::new(0) };

/// Call it once, before any thread starts.
pub fn prepare() {
    // SAFETY: nothing reads or writes the blocks here, and neither the settings nor the advice change any contents.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * RESERVED as i32);
        libc::mallopt(libc::M_MMAP_THRESHOLD, (RESERVED + HUGE_PAGE) as i32);
        let block = black_box(libc::malloc(RESERVED));
        libc::mallopt(libc::M_MMAP_THRESHOLD, HUGE_PAGE as i32);
        if block.is_null() {
            return;
        }
        let gap = block.addr().next_multiple_of(HUGE_PAGE) - block.addr();
        libc::madvise(block.wrapping_byte_add(gap), RESERVED - HUGE_PAGE, libc::MADV_HUGEPAGE);
        // The part before the boundary and the arena stay taken, and the rest serves what is allocated next.
        let kept = libc::realloc(block, gap + ARENA_BYTES);
        if !kept.is_null() {
            HEAP.arena.store(kept.byte_add(gap).cast(), Relaxed);
            HEAP.left.store(ARENA_BYTES, Relaxed);
        }
    }
}

impl Heap {
    #[inline]
    fn cut(&self, layout: Layout) -> Option<*mut u8> {
        if layout.size() > LARGEST_IN_ARENA || layout.align() > ALIGN {
            return None;
        }
        let size = layout.size().next_multiple_of(ALIGN);
        let end = self.left.try_update(Relaxed, Relaxed, |left| left.checked_sub(size)).ok()?;
        Some(self.arena.load(Relaxed).wrapping_add(end - size))
    }

    #[inline]
    fn is_in_arena(&self, block: *mut u8) -> bool {
        let arena = self.arena.load(Relaxed);
        !arena.is_null() && block.addr().wrapping_sub(arena.addr()) < ARENA_BYTES
    }
}

/// A large block has a mapping of its own. All of that is advised, since one that is split cannot grow in place.
///
/// # Safety
/// The block is null, or comes from [`System`].
unsafe fn on_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        let header = block.addr() % PAGE;
        // SAFETY: the block is `malloc`'s, and advice changes no contents.
        unsafe {
            let length = header + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(header).cast(), length, libc::MADV_HUGEPAGE);
        }
    }
    block
}

// SAFETY: the arena's blocks are aligned and never overlap, and every other block is `System`'s.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.cut(layout).unwrap_or_else(|| unsafe { on_huge_pages(System.alloc(layout), layout.size()) })
    }

    /// Left on small pages: an emulated buffer may be large and hardly touched.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !self.is_in_arena(block) {
            unsafe { System.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if !self.is_in_arena(block) {
                return on_huge_pages(System.realloc(block, layout, size), size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
            }
            moved
        }
    }
}
