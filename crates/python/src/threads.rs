//! Releasing the GIL, the pool of threads, Ctrl-C and `fork`.
//!
//! A forked child has none of its parent's threads, and rayon's global pool cannot start again. So
//! whatever may run in parallel does so on a pool of our own, which each process starts anew.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Failure, Result, invalid};

/// Fewer values than this take some microseconds, and getting the GIL back can take 5 ms.
pub const BRIEF: usize = 1 << 13;

/// The library's streams, arrays and zips stay on the calling thread below this many values.
pub const PARALLEL: usize = 1 << 17;

/// The work of a call that may use rayon whatever its size.
pub const ANY: usize = usize::MAX;

/// How long a signal may wait, if the work comes in steps.
const PATIENCE: Duration = Duration::from_millis(100);

struct Pool {
    /// Zero leaves the choice to rayon.
    wanted: usize,
    /// With the process that started it.
    running: Option<(u32, Arc<ThreadPool>)>,
}

/// Locked only under the GIL, and so never during a fork.
static POOL: Mutex<Pool> = Mutex::new(Pool {
    wanted: 0,
    running: None,
});

/// The calls that have released the GIL and may hold an array's lock.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static PENDING_FORKS: AtomicUsize = AtomicUsize::new(0);

fn with_pool<R>(_: Python<'_>, work: impl FnOnce(&mut Pool) -> R) -> R {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    // Dropping a parent's pool would try to wake threads that do not exist here.
    std::mem::forget(pool.running.take_if(|it| it.0 != std::process::id()));
    work(&mut pool)
}

fn start(builder: ThreadPoolBuilder) -> Result<ThreadPool> {
    let failed = |error| PyRuntimeError::new_err(format!("cannot start threads: {error}"));
    builder
        .build()
        .map_err(|error| Failure::from(failed(error)))
}

fn pool(py: Python<'_>) -> Result<Arc<ThreadPool>> {
    with_pool(py, |pool| {
        if let Some((_, running)) = &pool.running {
            return Ok(Arc::clone(running));
        }
        let builder = ThreadPoolBuilder::new().num_threads(pool.wanted);
        let running = Arc::new(start(builder.thread_name(|n| format!("zfarray-{n}")))?);
        pool.running = Some((std::process::id(), Arc::clone(&running)));
        Ok(running)
    })
}

/// Where a call runs: on the pool, or on the calling thread.
pub struct Workers(Option<Arc<ThreadPool>>);

impl Workers {
    /// For a call that codes at most `work` values, padding included.
    pub fn new(py: Python<'_>, work: usize) -> Result<Self> {
        if work < PARALLEL {
            return Ok(Self(None));
        }
        let pool = pool(py)?;
        if pool.current_num_threads() > 1 {
            return Ok(Self(Some(pool)));
        }
        // Each Python thread becomes a pool of one, so that several need not queue for a worker.
        if rayon::current_thread_index().is_none() {
            let alone = ThreadPoolBuilder::new().num_threads(1).use_current_thread();
            std::mem::forget(start(alone)?);
        }
        Ok(Self(None))
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// Take locks outside this: a worker that waited for one could starve the lock's holder.
    pub fn run<R: Send>(&self, job: impl FnOnce() -> R + Send) -> R {
        let (mut job, mut result) = (Some(job), None);
        self.run_erased(&mut || result = job.take().map(|job| job()));
        result.expect("the job ran")
    }

    fn run_erased(&self, job: &mut (dyn FnMut() + Send)) {
        match &self.0 {
            Some(pool) => pool.install(job),
            None => job(),
        }
    }
}

/// Runs a job that codes at most `work` values, without the GIL unless it is brief.
pub fn run<R: Send, E: Into<Failure> + Send>(
    py: Python<'_>,
    work: usize,
    job: impl FnOnce() -> std::result::Result<R, E> + Send,
) -> Result<R> {
    if work < BRIEF {
        return job().map_err(Into::into);
    }
    let workers = Workers::new(py, work)?;
    py.detach(|| workers.run(job)).map_err(Into::into)
}

/// Runs `step` on each item in turn, and lets signal handlers run in between.
pub fn run_steps<I>(
    py: Python<'_>,
    work: usize,
    mut items: impl Iterator<Item = I> + Send,
    mut step: impl FnMut(I) -> zfarray::Result<()> + Send,
) -> Result<()> {
    let mut for_a_while = || -> zfarray::Result<bool> {
        let start = Instant::now();
        for item in &mut items {
            step(item)?;
            if start.elapsed() > PATIENCE {
                return Ok(true);
            }
        }
        Ok(false)
    };
    while run(py, work, &mut for_a_while)? {
        py.check_signals()?;
    }
    Ok(())
}

/// Releases the GIL for a job that locks arrays, unless a fork is waiting for all such jobs to end.
pub fn detach_holding<R: Send>(py: Python<'_>, job: impl FnOnce() -> R + Send) -> R {
    struct Holder;
    impl Drop for Holder {
        fn drop(&mut self) {
            HOLDERS.fetch_sub(1, SeqCst);
        }
    }
    if PENDING_FORKS.load(SeqCst) > 0 {
        return job();
    }
    HOLDERS.fetch_add(1, SeqCst);
    py.detach(|| {
        let _holder = Holder;
        job()
    })
}

/// Waits until no thread is inside an array, so that the child gets each one whole and unlocked.
#[pyfunction]
pub fn before_fork() {
    PENDING_FORKS.fetch_add(1, SeqCst);
    while HOLDERS.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[pyfunction]
pub fn after_fork(is_child: bool) {
    let rest = |pending: usize| {
        Some(if is_child {
            0
        } else {
            pending.saturating_sub(1)
        })
    };
    let _ = PENDING_FORKS.fetch_update(SeqCst, SeqCst, rest);
}

/// The number of threads that one large call uses.
#[pyfunction]
pub fn get_threads(py: Python<'_>) -> Result<usize> {
    Ok(pool(py)?.current_num_threads())
}

/// Sets the number of threads that one large call uses. It never changes a result.
///
/// `None` returns to the default: `RAYON_NUM_THREADS`, or else one for each processor.
#[pyfunction]
pub fn set_threads(py: Python<'_>, count: Option<i64>) -> Result<()> {
    if let Some(count @ (..1 | 4097..)) = count {
        return Err(invalid(format!("{count} threads are not from 1 to 4096")));
    }
    with_pool(py, |pool| {
        (pool.wanted, pool.running) = (count.unwrap_or(0) as usize, None);
    });
    Ok(())
}
