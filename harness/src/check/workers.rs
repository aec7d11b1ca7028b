//! Worker threads. Hosts are not `Send`, so each thread has its own async runtime.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::engine::DriverError;

/// The stack is large because an engine's values may be nested as deeply as the protocol allows.
const STACK_BYTES: usize = 16 << 20;

/// Runs a future to completion on this thread. The future may hold a host, which is not `Send`.
pub fn on_local_runtime<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    tokio::task::LocalSet::new().block_on(&runtime.expect("a runtime can be started"), future)
}

/// Does the work for each item on up to `jobs` threads. The results are in the items' order.
pub fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    jobs: usize,
    work: impl AsyncFn(&I) -> Result<T, DriverError> + Sync,
) -> Result<Vec<T>, DriverError> {
    let next = AtomicUsize::new(0);
    let drain = async || {
        let mut done = Vec::new();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(number) else { return Ok(done) };
            let result =
                work(item).await.inspect_err(|_| next.store(items.len(), Ordering::Relaxed));
            done.push((number, result?));
        }
    };
    let mut results = Vec::new();
    std::thread::scope(|scope| {
        let start = |_| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread
                .spawn_scoped(scope, || on_local_runtime(drain()))
                .expect("a thread can be started")
        };
        let threads: Vec<_> = (0..jobs.min(items.len())).map(start).collect();
        let ends: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        for end in ends {
            let broke = |_| DriverError::Internal("a worker of the run broke off".into());
            results.extend(end.map_err(broke)??);
        }
        Ok(())
    })?;
    results.sort_by_key(|(number, _)| *number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
