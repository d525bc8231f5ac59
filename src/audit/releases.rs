//! Order through atomics: what a release vouches for, and what an actor has acquired.
//!
//! The usual tool is a vector clock, which costs an entry for every actor at every atomic, and a
//! dispatch can have millions of actors. Here a release is one node of a graph, with edges to what its
//! actor had acquired, and an atomic write is a node with edges to its releases and to the write that it
//! updated. To acquire is to keep a node. The graph is searched only when two accesses would otherwise
//! race, newest node first, so the holder of a lock finds the previous holder in a step or two.

use std::collections::{BinaryHeap, HashMap, HashSet};
use std::rc::Rc;

use super::order::{Event, Marks, RowMarks};
use super::{Scope, Stream};

/// A node of the graph, which stands for all that it leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link(u32);

impl Link {
    pub const NONE: Link = Link(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Actor {
    pub group: u32,
    pub row: u16,
    pub lane: u8,
}

pub struct Release {
    pub by: Actor,
    pub scope: Scope,
    pub marks: Marks,
    /// What barriers had shown it of its group, row by row.
    pub shown: Rc<[RowMarks]>,
    /// What it had acquired.
    pub known: Link,
}

enum Node {
    Both([Link; 2]),
    /// Whoever acquires from an atomic write comes after that write too.
    Write {
        by: Actor,
        time: (Stream, u32),
        releases: [Link; 2],
    },
    Release(Box<Release>),
}

#[derive(Default)]
pub struct Releases {
    nodes: Vec<Node>,
}

impl Releases {
    fn add(&mut self, node: Node) -> Link {
        self.nodes.push(node);
        Link(self.nodes.len() as u32)
    }

    fn node(&self, link: Link) -> Option<&Node> {
        self.nodes.get((link.0 as usize).checked_sub(1)?)
    }

    pub fn both(&mut self, held: Link, new: Link) -> Link {
        // A loop that polls a flag sees the same node again and again.
        let is_held = matches!(self.node(held), Some(Node::Both(links)) if links.contains(&new));
        match (held, new) {
            (Link::NONE, _) => new,
            _ if new == Link::NONE || new == held || is_held => held,
            _ => self.add(Node::Both([held, new])),
        }
    }

    pub fn write(&mut self, by: Actor, time: (Stream, u32), releases: [Link; 2]) -> Link {
        self.add(Node::Write { by, time, releases })
    }

    pub fn release(&mut self, release: Release) -> Link {
        self.add(Node::Release(Box::new(release)))
    }
}

/// What one actor has acquired, and how much of that has been searched.
#[derive(Default)]
pub struct Knowledge {
    link: Link,
    search: Option<Box<Search>>,
}

#[derive(Default)]
struct Search {
    waiting: BinaryHeap<Link>,
    met: HashSet<Link>,
    writes: HashSet<(Actor, (Stream, u32))>,
    marks: HashMap<Actor, Marks>,
    /// By group: the latest release, since barriers only ever show more.
    shown: HashMap<u32, (Link, Rc<[RowMarks]>)>,
}

impl Knowledge {
    pub fn link(&self) -> Link {
        self.link
    }

    /// `link` leads to all that was known before.
    pub fn widen_to(&mut self, link: Link) {
        self.link = link;
    }

    /// Whether an actor of `group` that knows this comes after what `lane` did in `event`.
    pub fn covers(&mut self, event: Event, lane: usize, group: u32, releases: &Releases) -> bool {
        let search = self.search.get_or_insert_default();
        search.meet(self.link);
        while !search.has_found(event, lane) {
            let Some(link) = search.waiting.pop() else { return false };
            search.visit(link, group, releases);
        }
        true
    }
}

impl Search {
    fn meet(&mut self, link: Link) {
        if self.met.insert(link) {
            self.waiting.push(link);
        }
    }

    fn has_found(&self, event: Event, lane: usize) -> bool {
        let (by, stream) =
            (Actor { group: event.group, row: event.row, lane: lane as u8 }, usize::from(event.stream.0));
        self.marks.get(&by).is_some_and(|marks| event.time < marks[stream])
            || self
                .shown
                .get(&by.group)
                .is_some_and(|(_, rows)| event.time < rows[usize::from(by.row)].get(lane, stream))
            || self.writes.contains(&(by, (event.stream, event.time)))
    }

    fn visit(&mut self, link: Link, group: u32, releases: &Releases) {
        match releases.node(link) {
            Some(Node::Both(links)) => links.iter().for_each(|&link| self.meet(link)),
            Some(Node::Write { by, time, releases }) => {
                self.writes.insert((*by, *time));
                releases.iter().for_each(|&link| self.meet(link));
            }
            Some(Node::Release(release)) if release.scope == Scope::Device || release.by.group == group => {
                let marks = self.marks.entry(release.by).or_default();
                *marks = std::array::from_fn(|stream| marks[stream].max(release.marks[stream]));
                if self.shown.get(&release.by.group).is_none_or(|&(known, _)| known < link) {
                    self.shown.insert(release.by.group, (link, release.shown.clone()));
                }
                self.meet(release.known);
            }
            Some(Node::Release(_)) | None => {}
        }
    }
}
