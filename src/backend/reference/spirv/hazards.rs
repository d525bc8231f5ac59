//! The words for what the audit of a module finds.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;

use super::decoded::{Decoded, Site};
use crate::audit::{AccessKind, Actors, Hazard, HazardKind, Involved, Origin, Race, Space};

/// Where unset bits came from. It travels with them as an [`Origin`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnsetSource {
    /// By its object.
    Variable(u32),
    Undefined(Site),
    Loaded(Site),
    LoadedOutside(Site),
    InactiveLane(Site),
}

const NUMBER_BITS: u32 = 29;

/// The tag of an origin whose number is an index in [`Explainer::stores`].
const STORED: u32 = 6;

impl UnsetSource {
    pub fn origin(self) -> Origin {
        let (tag, number) = match self {
            UnsetSource::Variable(object) => (1, object),
            UnsetSource::Undefined(site) => (2, site),
            UnsetSource::Loaded(site) => (3, site),
            UnsetSource::LoadedOutside(site) => (4, site),
            UnsetSource::InactiveLane(site) => (5, site),
        };
        Origin(tag << NUMBER_BITS | number)
    }

    pub fn kind(self) -> HazardKind {
        if let UnsetSource::LoadedOutside(_) = self {
            HazardKind::OutOfRange
        } else {
            HazardKind::Uninitialized
        }
    }
}

/// Where an invocation is that a barrier misses.
#[derive(Clone, Copy)]
pub enum Absence {
    Ended,
    Elsewhere,
    AtBarrier(Site),
}

pub struct Explainer<'a> {
    decoded: &'a Decoded,
    /// The stores that unset bits went through, so that a message can show both ends of their way.
    stores: Mutex<IndexSet<(UnsetSource, Site)>>,
}

impl<'a> Explainer<'a> {
    pub fn new(decoded: &'a Decoded) -> Explainer<'a> {
        Explainer { decoded, stores: Mutex::default() }
    }

    /// The origin of unset bits after this store.
    pub fn stored(&self, origin: Origin, site: Site) -> Origin {
        let source = self.source(origin);
        let (index, _) =
            self.stores.lock().unwrap_or_else(PoisonError::into_inner).insert_full((source, site));
        Origin(STORED << NUMBER_BITS | index as u32)
    }

    pub fn source(&self, origin: Origin) -> UnsetSource {
        self.way(origin).0
    }

    /// With the last store on the way.
    fn way(&self, Origin(origin): Origin) -> (UnsetSource, Option<Site>) {
        let number = origin % (1 << NUMBER_BITS);
        let source = match origin >> NUMBER_BITS {
            1 => UnsetSource::Variable(number),
            2 => UnsetSource::Undefined(number),
            4 => UnsetSource::LoadedOutside(number),
            5 => UnsetSource::InactiveLane(number),
            STORED => {
                let (source, site) =
                    self.stores.lock().unwrap_or_else(PoisonError::into_inner)[number as usize];
                return (source, Some(site));
            }
            _ => UnsetSource::Loaded(number),
        };
        (source, None)
    }

    /// `usage` is the instruction that depends on the bits, and what it does. Without one they are a result.
    pub fn unset(&self, origin: Origin, usage: Option<(Site, String)>) -> Hazard {
        let (source, store) = self.way(origin);
        let (what, site, role, cure) = match source {
            UnsetSource::Variable(object) => {
                let object = &self.decoded.objects[object as usize];
                let what = format!("`{}` is read before it is set", object.name);
                (what, object.first_read, "it is first read here", "give the variable a value on every path")
            }
            UnsetSource::Undefined(site) => (
                "a value is undefined".into(),
                Some(site),
                "it comes from here",
                "give it a value on this path too",
            ),
            UnsetSource::Loaded(site) => (
                "memory is read that nothing has set".into(),
                Some(site),
                "it is read here",
                "set it in the case or in the shader first; shared memory does not start as zero",
            ),
            UnsetSource::LoadedOutside(site) => {
                ("a value is read out of range".into(), Some(site), "it is read here", CHECK_THE_INDEX)
            }
            UnsetSource::InactiveLane(site) => (
                "a value is taken from an invocation that is not active, or not in the subgroup".into(),
                Some(site),
                "it is taken here",
                "use the result only where that invocation exists, or require the subgroup size with `wave`",
            ),
        };
        let summary =
            format!("{what}, and {}", usage.as_ref().map_or("it reaches a checked result", |(_, does)| does));
        let steps = [
            site.map(|site| (site, role.to_owned())),
            store.map(|site| (site, "it is stored here".into())),
            usage,
        ];
        let involved = steps.into_iter().flatten().map(|(site, role)| Involved { site, role }).collect();
        Hazard { kind: source.kind(), summary, byte: None, involved, cure: cure.into() }
    }

    /// `does` is such as "invocation 3 of group 0 reads".
    pub fn out_of_range(&self, site: Site, does: &str, element: &str, reason: &str) -> Hazard {
        let element =
            if element.is_empty() { "through a pointer".to_owned() } else { format!("`{element}`") };
        Hazard { cure: CHECK_THE_INDEX.into(), ..self.outside_image(site, does, &element, reason) }
    }

    pub fn outside_image(&self, site: Site, does: &str, element: &str, reason: &str) -> Hazard {
        Hazard {
            kind: HazardKind::OutOfRange,
            summary: format!("{does} {element}, and {reason}"),
            byte: None,
            involved: vec![Involved { site, role: format!("{does} {element}") }],
            cure: "test the coordinates first, or `require robustImageAccess`".into(),
        }
    }

    pub fn barrier(&self, site: Site, present: &str, absent: &str, absence: Absence) -> Hazard {
        let mut involved = vec![Involved { site, role: format!("{present} waits here") }];
        let whereabouts = match absence {
            Absence::Ended => "has ended",
            Absence::Elsewhere => "has taken another path",
            Absence::AtBarrier(site) => {
                involved.push(Involved { site, role: format!("{absent} waits here") });
                "waits at another"
            }
        };
        Hazard {
            kind: HazardKind::Barrier,
            summary: format!("{present} reaches a barrier, and {absent} {whereabouts}"),
            byte: None,
            involved,
            cure: "move the barrier to where every invocation of the group reaches it".into(),
        }
    }

    /// `element` names the byte if it is in shared memory.
    pub fn race(&self, race: &Race, actors: &Actors, element: Option<String>) -> Hazard {
        let is_atomic = |kind| matches!(kind, AccessKind::AtomicRead | AccessKind::Update);
        let (is_kernel, is_shared) = (self.decoded.is_kernel, race.space == Space::Shared);
        let cure = match race.is_within_group() {
            _ if is_atomic(race.earlier.kind) && is_atomic(race.later.kind) => {
                "give the atomics a scope that covers both invocations"
            }
            _ if race.earlier.site == race.later.site => {
                "give each invocation its own element, or use an atomic"
            }
            true if is_kernel && is_shared => "put `barrier(CLK_LOCAL_MEM_FENCE)` between the two",
            true if is_kernel => "put `barrier(CLK_GLOBAL_MEM_FENCE)` between the two",
            true if is_shared => "put a barrier of the whole group between the two",
            true if self.decoded.has_vulkan_model => {
                "make the memory coherent, and put a barrier between the two that releases and acquires it"
            }
            true => "put a memory barrier for this memory, and then a barrier of the group, between the two",
            false => {
                "use atomics or a second dispatch, or release and acquire coherent memory through an atomic"
            }
        };
        let hazard = race.hazard(actors, cure);
        match element {
            Some(element) => Hazard {
                summary: hazard.summary.replacen("a byte", &format!("a byte of `{element}`"), 1),
                byte: None,
                ..hazard
            },
            None => hazard,
        }
    }
}

const CHECK_THE_INDEX: &str = "test the index first, or make the array or the buffer longer";
