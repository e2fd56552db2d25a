//! What Ctrl-C and SIGTERM do once the scheduler has stopped listening. Its handlers cannot be
//! removed, and alone would swallow them for the rest of the process.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicBool, Ordering},
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag::register_conditional_shutdown,
};

static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        // This fails only for signals that cannot be caught.
        let _ = register_conditional_shutdown(signal, 130, Arc::clone(&flag));
    }
    flag
});

/// For work that has nothing to wind up, such as an upload or a download.
pub(super) fn end_at_once(ends: bool) {
    ENDS_AT_ONCE.store(ends, Ordering::SeqCst);
}
