//! The allocator. Reading a project is mostly small allocations on several threads, at which the
//! system's is slow.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// On Linux the allocator asks for huge pages. They make a short command a tenth faster, and take
/// tens of megabytes more, which is a bad trade for one that stays open.
pub fn use_small_pages() {
    // SAFETY: this option takes only numbers, and touches no memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64);
    }
}
