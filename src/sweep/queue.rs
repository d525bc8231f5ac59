//! The work that is left, shared by the threads that drive the workers.
//!
//! Cases go out in batches, which may share a pipeline and shrink towards the end of the sweep. Files
//! are loaded only when no case is waiting, so few are open at once.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Instant;

const LARGEST_BATCH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileJob {
    pub file: usize,
    pub is_retry: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CaseJob {
    pub file: usize,
    pub index: usize,
    pub name_hash: u64,
    /// It shared a pipeline with a case that took a worker down.
    pub alone: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Jobs {
    Load(Vec<FileJob>),
    Run(Vec<CaseJob>),
}

/// The work that a batch gave rise to, or did not get to.
#[derive(Default)]
pub struct Leftover {
    pub files: Vec<FileJob>,
    pub cases: Vec<CaseJob>,
}

pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    files: VecDeque<FileJob>,
    cases: VecDeque<CaseJob>,
    threads: usize,
    idle_threads: usize,
    closed: bool,
}

impl Queue {
    pub fn new(files: usize, threads: usize) -> Queue {
        let files = (0..files).map(|file| FileJob { file, is_retry: false }).collect();
        let state = State { files, cases: VecDeque::new(), threads, idle_threads: 0, closed: false };
        Queue { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Hands in a batch's leftover and waits for the next batch; `None` ends the thread. Doing both at
    /// once gives a file's first cases to the worker that has it loaded.
    pub fn exchange(&self, leftover: Leftover) -> Option<Jobs> {
        let mut state = self.put_back(leftover);
        while !state.closed {
            if let Some(work) = state.next_batch() {
                match &work {
                    Jobs::Load(jobs) => drop(state.files.drain(..jobs.len())),
                    Jobs::Run(jobs) => drop(state.cases.drain(..jobs.len())),
                }
                return Some(work);
            }
            state.idle_threads += 1;
            if state.idle_threads == state.threads {
                state.closed = true;
                self.changed.notify_all();
            } else {
                state = self.changed.wait(state).expect("no thread panics in the queue");
                state.idle_threads -= 1;
            }
        }
        None
    }

    /// Counts in one more thread at that time, unless the work has ended by then.
    pub fn add_thread_at(&self, time: Instant) -> bool {
        let wait = time.saturating_duration_since(Instant::now());
        let waited = self.changed.wait_timeout_while(self.lock(), wait, |state| !state.closed);
        let (mut state, _) = waited.expect("no thread panics in the queue");
        state.threads += usize::from(!state.closed);
        !state.closed
    }

    pub fn threads(&self) -> usize {
        self.lock().threads
    }

    /// The batch that would go out next.
    pub fn peek(&self) -> Option<Jobs> {
        self.lock().next_batch()
    }

    pub fn is_closed(&self) -> bool {
        self.lock().closed
    }

    pub fn is_starving(&self) -> bool {
        let state = self.lock();
        state.idle_threads > 0 && state.cases.is_empty()
    }

    pub fn share(&self, cases: Vec<CaseJob>) {
        drop(self.put_back(Leftover { files: Vec::new(), cases }));
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.changed.notify_all();
    }

    fn put_back(&self, leftover: Leftover) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        if state.idle_threads > 0 {
            self.changed.notify_all();
        }
        leftover.files.into_iter().rev().for_each(|job| state.files.push_front(job));
        leftover.cases.into_iter().rev().for_each(|job| state.cases.push_front(job));
        state
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread panics in the queue")
    }
}

impl State {
    fn next_batch(&self) -> Option<Jobs> {
        let size = (self.files.len() + self.cases.len()).div_ceil(self.threads).min(LARGEST_BATCH);
        if !self.cases.is_empty() {
            let together = self.cases.iter().take(size).take_while(|job| !job.alone).count();
            Some(Jobs::Run(self.cases.range(..together.max(1)).copied().collect()))
        } else if !self.files.is_empty() {
            Some(Jobs::Load(self.files.range(..size).copied().collect()))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(alone: &[bool]) -> Leftover {
        let job = |(index, &alone)| CaseJob { file: 0, index, name_hash: 0, alone };
        Leftover { files: Vec::new(), cases: alone.iter().enumerate().map(job).collect() }
    }

    fn indices(work: Option<Jobs>) -> Vec<usize> {
        match work {
            Some(Jobs::Run(jobs)) => jobs.iter().map(|job| job.index).collect(),
            other => panic!("expected cases, got {other:?}"),
        }
    }

    #[test]
    fn a_case_that_must_run_alone_has_its_batch_to_itself() {
        let queue = Queue::new(0, 1);
        assert_eq!(indices(queue.exchange(cases(&[false, false, true, true, false]))), [0, 1]);
        for expected in 2..5 {
            assert_eq!(indices(queue.exchange(Leftover::default())), [expected]);
        }
        assert_eq!(queue.exchange(Leftover::default()), None);
    }

    #[test]
    fn a_thread_joins_only_while_there_is_work() {
        let queue = Queue::new(0, 1);
        assert_eq!(indices(queue.exchange(cases(&[false]))), [0]);
        assert_eq!(queue.exchange(Leftover::default()), None);
        assert!(!queue.add_thread_at(Instant::now() + std::time::Duration::from_secs(3600)));

        let queue = Queue::new(0, 1);
        assert!(queue.add_thread_at(Instant::now()));
        assert_eq!(indices(queue.exchange(cases(&[false; 4]))), [0, 1]);
    }

    #[test]
    fn one_thread_takes_only_its_share_of_a_file() {
        let queue = Queue::new(0, 4);
        assert_eq!(indices(queue.exchange(cases(&[false; 8]))), [0, 1]);
    }
}
