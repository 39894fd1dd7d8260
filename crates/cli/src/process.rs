//! The two things about this process that only the C library can do.
#![allow(unsafe_code)]

use crate::output::Exit;

/// Ends the process at once. Returning from `main` would wait for Kafka's clients to close, and
/// `std::process::exit` runs OpenSSL's clean-up while their threads still use it, which can crash.
pub fn exit(exit: Exit) -> ! {
    #[cfg(unix)]
    // SAFETY: `_exit` takes no pointer and does not return. All output is flushed as it is written.
    unsafe {
        libc::_exit(exit as i32)
    }
    #[cfg(not(unix))]
    std::process::exit(exit as i32)
}

/// Whether whoever started this process has it ignore hang-ups, as `nohup` does.
#[cfg(unix)]
pub fn ignores_hang_ups() -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: With no new action, `sigaction` only writes the current one, and zeroes are a valid one too.
    unsafe {
        libc::sigaction(libc::SIGHUP, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
