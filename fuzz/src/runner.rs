//! A runtime that outlasts one input, so that a host can.

use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        // Leaked, since the order in which a thread's locals are dropped is not defined.
        static RUNTIME: &'static (Runtime, LocalSet) = Box::leak(Box::new((
            Builder::new_current_thread().enable_all().build().expect("a runtime can be started"),
            LocalSet::new(),
        )));
    }
    RUNTIME.with(|(runtime, tasks)| tasks.block_on(runtime, future))
}
