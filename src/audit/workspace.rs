//! What the groups that run together share.

use super::pages::Pages;
use super::releases::Releases;
use super::{Hazard, HazardKinds, InputRegion, Job, Race};

/// How a region has been used. One that is only read needs no pages and no histories, and most are.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_watched: bool,
    pub was_read_unwatched: bool,
    pub was_written: bool,
}

/// The regions as some groups have changed them, and what was found on the way.
pub struct Workspace<'a> {
    pub regions: &'a [InputRegion<'a>],
    pub usage: Vec<Usage>,
    pub pages: Pages,
    pub releases: Releases,
    pub parked: Vec<u32>,
    pub sought: HazardKinds,
    pub race: Option<Race>,
    pub hazard: Option<Hazard>,
    /// Whether an atomic has touched a region.
    pub has_atomics: bool,
    /// Whether anything was acquired before the race, which may then be none.
    pub has_acquired: bool,
    /// Atomic accesses since one last changed a region. Many of them mean that a group waits.
    pub polls: u32,
}

impl<'a> Workspace<'a> {
    pub fn new(job: &Job<'a>, watched: &[bool], pages: Pages) -> Workspace<'a> {
        Workspace {
            regions: job.regions,
            usage: watched.iter().map(|&is_watched| Usage { is_watched, ..Usage::default() }).collect(),
            pages,
            releases: Releases::default(),
            parked: Vec::new(),
            sought: job.sought,
            race: None,
            hazard: None,
            has_atomics: false,
            has_acquired: false,
            polls: 0,
        }
    }
}
