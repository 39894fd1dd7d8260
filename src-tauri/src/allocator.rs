//! Keeps glibc's allocator from holding memory that the app has freed.
#![allow(unsafe_code)]

/// By default each thread gets an arena of its own, which keeps the most that it ever held. A poll
/// runs on whichever thread is free, so in time every arena grows to the size of a whole list.
///
/// This must be called before the process has a second thread.
pub fn share_one_arena() {
    // SAFETY: `mallopt` takes no pointer, and no other thread is allocating yet.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}
