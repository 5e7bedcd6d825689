//! Shares work out among threads. Results keep the items' order, so they never show how.

use std::sync::Mutex;

use crate::Result;

/// Enough that threads end together, and few enough that they seldom meet at the queue or in neighbouring items.
const BATCHES_PER_THREAD: usize = 128;

/// Runs `job` on each item, with a thread for each worker. Of several errors, it returns the earliest item's.
pub fn share_out<Worker: Send, Item, Done: Send>(
    workers: &mut [Worker],
    items: impl Iterator<Item = Item> + Send,
    job: impl Fn(&mut Worker, Item) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    if let [worker] = workers {
        return items.map(|item| job(worker, item)).collect();
    }
    let max_items = items.size_hint().1.unwrap_or(0);
    let threads = workers.len();
    let largest_batch = max_items / (BATCHES_PER_THREAD * threads);
    let queue = Mutex::new((0usize, items));
    let take_batch = || {
        let (taken, items) = &mut *queue.lock().ok()?;
        // Batches start small, since callers put their largest items first.
        let batch: Vec<Item> = items.take(1 + largest_batch.min(*taken / threads)).collect();
        *taken += 1;
        (!batch.is_empty()).then_some((*taken, batch))
    };
    let mut done = on_threads(workers, |worker| {
        let mut done = Vec::new();
        while let Some((number, batch)) = take_batch() {
            let results: Result<Vec<Done>> = batch.into_iter().map(|item| job(worker, item)).collect();
            let failed = results.is_err();
            done.push((number, results));
            // A worker that failed is in no state to go on. All earlier items have been taken.
            if failed {
                break;
            }
        }
        done
    });
    done.sort_unstable_by_key(|&(number, _)| number);
    let mut all = Vec::with_capacity(max_items);
    for (_, results) in done {
        all.append(&mut results?);
    }
    Ok(all)
}

/// Runs `drain` on a thread for each worker, and joins the results. It must take its work from a shared queue: if the
/// system has no thread to spare, some workers never start.
pub fn on_threads<Worker: Send, Done: Send>(
    workers: &mut [Worker],
    drain: impl Fn(&mut Worker) -> Vec<Done> + Sync,
) -> Vec<Done> {
    let (first, others) = workers.split_first_mut().expect("there is a worker");
    let drain = &drain;
    std::thread::scope(|scope| {
        let spawn = |worker| std::thread::Builder::new().spawn_scoped(scope, move || drain(worker)).ok();
        let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
        let mut done = drain(first);
        for thread in threads {
            done.extend(thread.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)));
        }
        done
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_keep_their_order_and_the_earliest_error_wins() {
        for (threads, items) in [(1, 5), (3, 0), (3, 2), (3, 5000)] {
            let doubled = share_out(&mut vec![(); threads], 0..items, |(), item| Ok(2 * item));
            assert!(doubled.unwrap().into_iter().eq((0..2 * items).step_by(2)));
        }
        let fail_late = |_: &mut (), item: u32| if item < 777 { Ok(()) } else { Err(Error::new(item.to_string())) };
        assert_eq!(share_out(&mut [(); 3], 0..5000, fail_late).unwrap_err().to_string(), "777");
    }
}
