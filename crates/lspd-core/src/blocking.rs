//! Running blocking work off the async thread.

use lspd_base::{Result, text::Text};
use std::{
    path::Path,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

/// Runs work that blocks, such as walking a tree, off the async thread.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    match tokio::task::spawn_blocking(move || span.in_scope(work)).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task.
        Err(_) => std::future::pending().await,
    }
}

/// Below this size, processing text takes about as long as a switch to another thread.
const MAX_INLINE_BYTES: usize = 64 << 10;

/// Runs `work`, whose cost is proportional to `byte_count`, off the async thread if that is large.
pub async fn run_blocking_if_large<T: Send + 'static>(
    byte_count: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if byte_count > MAX_INLINE_BYTES {
        return run_blocking(work).await;
    }
    // A loop over many small inputs must yield too.
    tokio::task::consume_budget().await;
    work()
}

pub async fn read_text(path: &Path) -> Result<Arc<Text>> {
    let (byte_count, path) = (path.metadata().map_or(0, |file| file.len()), path.to_owned());
    run_blocking_if_large(byte_count as usize, move || Text::read(&path).map(Arc::new)).await
}

/// Maps `items` on one thread per core, and keeps their order. Blocking.
pub fn map_in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    /// Fewer items do not pay for the start of a thread.
    const MIN_ITEMS_PER_THREAD: usize = 8;
    static CORE_COUNT: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

    let next_index = AtomicUsize::new(0);
    let run_worker = || {
        let indexes = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, map(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let thread_count = CORE_COUNT.min(items.len() / MIN_ITEMS_PER_THREAD);
        let workers: Vec<_> = (1..thread_count).map(|_| scope.spawn(run_worker)).collect();
        let mut results = run_worker();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
