//! Shares a module's functions out among threads. Results keep the module's order, so the output never shows how.

use std::sync::Mutex;

use crate::Options;
use crate::trace::Trace;

/// Starting a thread costs as much as compiling a few hundred instructions, and filling its buffers more.
const INSTRUCTIONS_PER_THREAD: usize = 2000;
/// With less input than this for each, threads lose more on indexing it again than they gain.
const BYTES_PER_THREAD: usize = 128 << 10;
/// A thread that only just shortens the wait still costs processor time, which a parallel build has other uses for. So
/// where the user names no number, each must have this many times the work.
const MARGIN_UNASKED: usize = 6;

/// How many threads pay for functions of these sizes.
pub(crate) fn for_compiling(options: &Options, sizes: impl Iterator<Item = usize>) -> usize {
    let (functions, total, largest) =
        sizes.fold((0, 0, 0), |(n, total, largest), size| (n + 1, total + size, size.max(largest)));
    let useful = (1 + (total - largest) / share(options, INSTRUCTIONS_PER_THREAD)).min(functions);
    if options.print_after.is_empty() { allowed(options, useful) } else { 1 }
}

/// How many threads pay for reading this much input.
pub(crate) fn for_reading(options: &Options, bytes: usize) -> usize {
    allowed(options, bytes / share(options, BYTES_PER_THREAD))
}

fn share(options: &Options, least: usize) -> usize {
    if options.threads == 0 { MARGIN_UNASKED * least } else { least }
}

fn allowed(options: &Options, useful: usize) -> usize {
    match options.threads {
        _ if useful <= 1 => 1,
        0 => std::thread::available_parallelism().map_or(1, usize::from).min(useful),
        most => most.min(useful),
    }
}

/// Runs `job` on each item, with a thread for each worker. Of several errors, it returns the earliest item's.
pub(crate) fn map<Worker: Send, Item: Send, Done: Send>(
    workers: &mut [Worker],
    trace: &mut Trace,
    items: Vec<Item>,
    job: impl Fn(&mut Worker, &mut Trace, Item) -> wavec_base::Result<Done> + Sync,
) -> wavec_base::Result<Vec<Done>> {
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    if others.is_empty() {
        return items.into_iter().map(|item| job(first, trace, item)).collect();
    }
    let queue = Mutex::new(items.into_iter().enumerate());
    let drain = |worker: &mut Worker, trace: &mut Trace| {
        let mut done = Vec::new();
        trace.restart();
        while let Some((index, item)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            let result = job(worker, trace, item);
            let failed = result.is_err();
            done.push((index, result));
            // A worker that failed is in no state to go on. All earlier items have been taken.
            if failed {
                break;
            }
        }
        done
    };
    let mut done = std::thread::scope(|scope| {
        let drain = &drain;
        // If the system has no thread to spare, the others do the work.
        let spawn = |worker| {
            let mut trace = trace.fork();
            std::thread::Builder::new().spawn_scoped(scope, move || (drain(worker, &mut trace), trace.times)).ok()
        };
        let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
        let mut done = drain(first, trace);
        for thread in threads {
            let (more, times) = thread.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload));
            done.extend(more);
            times.into_iter().for_each(|spent| trace.add_time(spent));
        }
        done
    });
    trace.restart();
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}
