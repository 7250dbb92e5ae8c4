//! The pool of threads, and `fork`.
//!
//! A process uses rayon's global pool, which starts on demand. A forked child has none of its
//! threads, and cannot start it again. So there each calling thread becomes a pool of one, with
//! which no call can hang, and large calls move to a pool of the child's own.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

use rayon::{ThreadPool, ThreadPoolBuilder};
use zfarray::lend::Lender;
use zfarray::{Array, Float};

use crate::status::{Failure, Outcome, guard, zfarray_status};

/// Fewer values than this do not repay a trip to another thread.
const FEWEST_PARALLEL: usize = 1 << 17;
const MOST_THREADS: usize = 4096;

const UNUSED: u8 = 0;
const ORIGINAL: u8 = 1;
const FORKED: u8 = 2;

// These are atomics, since a fork could strand a lock.
static PROCESS: AtomicU8 = AtomicU8::new(UNUSED);
/// Zero leaves the choice to rayon.
static WANTED: AtomicUsize = AtomicUsize::new(0);
/// Null, or leaked.
static POOL_OF_CHILD: AtomicPtr<ThreadPool> = AtomicPtr::new(null_mut());

/// Makes it safe for the calling thread to use rayon.
#[inline]
pub fn prepare() {
    if PROCESS.load(Relaxed) != ORIGINAL {
        prepare_slowly();
    }
}

#[cold]
fn prepare_slowly() {
    if PROCESS.load(Relaxed) == UNUSED {
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                PROCESS.store(FORKED, Relaxed);
                POOL_OF_CHILD.store(null_mut(), Relaxed);
            }
            // SAFETY: the handler only stores to atomics, so racing threads may each register it.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
        PROCESS.store(ORIGINAL, Relaxed);
    } else if PROCESS.load(Relaxed) == FORKED && rayon::current_thread_index().is_none() {
        let alone = ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        std::mem::forget(alone.build().expect("this pool starts no thread"));
    }
}

/// Starts the child's pool, and tells whether this call was the one to do so.
fn start_in_child(count: usize) -> Outcome<bool> {
    let pool = ThreadPoolBuilder::new().num_threads(count).build();
    let pool = Box::into_raw(Box::new(pool.map_err(refused)?));
    let race = POOL_OF_CHILD.compare_exchange(null_mut(), pool, AcqRel, Acquire);
    if race.is_err() {
        // SAFETY: ours was never shared.
        drop(unsafe { Box::from_raw(pool) });
    }
    Ok(race.is_ok())
}

fn refused(cause: impl std::fmt::Display) -> Failure {
    Failure::invalid(format!("cannot set the threads: {cause}"))
}

/// Runs a job on this many values where it has all threads. Take locks outside it: a worker that
/// waited for one could starve the lock's holder.
pub fn parallel<R: Send>(values: usize, job: impl FnOnce() -> R + Send) -> R {
    let (mut job, mut result) = (Some(job), None);
    run(values, &mut || result = job.take().map(|job| job()));
    result.expect("the job ran")
}

fn run(values: usize, job: &mut (dyn FnMut() + Send)) {
    let wanted = WANTED.load(Relaxed);
    if PROCESS.load(Relaxed) != FORKED || values < FEWEST_PARALLEL || wanted == 1 {
        return job();
    }
    if POOL_OF_CHILD.load(Acquire).is_null() {
        // If no thread can start, the calling one does the work.
        let _ = start_in_child(wanted);
    }
    // SAFETY: a pool that was stored there is never freed.
    match unsafe { POOL_OF_CHILD.load(Acquire).as_ref() } {
        Some(pool) => pool.install(job),
        None => job(),
    }
}

/// Lends the array to work on all of its values.
pub fn in_bulk<T: Float, const D: usize, R: Send>(
    lender: &Lender<T, D>,
    work: impl FnOnce(&mut Array<T, D>) -> zfarray::Result<R> + Send,
) -> zfarray::Result<R> {
    lender.with_array(|array| parallel(array.len(), || work(array)))
}

/// Sets how many threads work on large inputs. It fails once they have started in this process. The
/// default, and zero, is one per core, or RAYON_NUM_THREADS. A child of fork() inherits the count.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_set_threads(count: usize) -> zfarray_status {
    guard(|| {
        if count > MOST_THREADS {
            return Err(refused(format!("{count} is more than {MOST_THREADS}")));
        }
        if PROCESS.load(Relaxed) != FORKED {
            let pool = ThreadPoolBuilder::new().num_threads(count);
            pool.build_global().map_err(refused)?;
        } else if !start_in_child(count)? {
            return Err(refused("they have started"));
        }
        WANTED.store(count, Relaxed);
        Ok(())
    })
}
