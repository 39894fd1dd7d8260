use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock in Penstock guards an invariant that a panic could break.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
