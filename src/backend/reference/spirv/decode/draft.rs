//! The segments while they are being written, with a row of its own for every value.
//!
//! A variable that lives in rows costs nothing: a store only notes which row it now is. A load that
//! comes first in its segment cannot know that yet, so it gets a join (a phi), whose sources are found
//! at the end. In `x = 1; if (c) y = 2; use(x, y)` the join of `x` has one source and goes away.

use std::collections::HashMap;

use super::super::decoded::{Action, Edge, Exit, Preset, RowId, RowOp, Segment, Site, fixed};
use super::super::hazards::UnsetSource;

/// A word of a variable: an id, and an offset.
pub type VariableWord = (u32, u32);

/// A segment that may not have been written yet.
pub type Label = usize;

pub struct DraftSegment {
    /// Their edges lead to labels until `link`.
    pub segments: Vec<Segment>,
    /// For each row, what it holds from the start.
    pub presets: Vec<Option<Preset>>,
    pub joins: Vec<Join>,
    pub site: Site,
    constants: HashMap<u32, RowId>,
    /// For each segment, the rows that variables are at its end.
    variables: Vec<HashMap<VariableWord, RowId>>,
    labels: Vec<Option<usize>>,
}

pub struct Join {
    pub segment: usize,
    pub row: RowId,
    /// One for each segment that leads here.
    pub sources: Vec<(usize, RowId)>,
    variable: VariableWord,
}

impl DraftSegment {
    pub fn new() -> DraftSegment {
        let mut presets = vec![None; fixed::COUNT as usize];
        presets[fixed::ZERO as usize] = Some(Preset::Constant(0));
        DraftSegment {
            segments: vec![Segment::default()],
            presets,
            joins: Vec::new(),
            site: 0,
            constants: HashMap::from([(0, fixed::ZERO)]),
            variables: vec![HashMap::new()],
            labels: Vec::new(),
        }
    }

    fn row(&mut self, preset: Option<Preset>) -> RowId {
        self.presets.push(preset);
        self.presets.len() as RowId - 1
    }

    pub fn constant(&mut self, value: u32) -> RowId {
        self.constants.get(&value).copied().unwrap_or_else(|| {
            let row = self.row(Some(Preset::Constant(value)));
            self.constants.insert(value, row);
            row
        })
    }

    pub fn unset(&mut self, source: UnsetSource) -> RowId {
        self.row(Some(Preset::Unset(source)))
    }

    pub fn known(&self, row: RowId) -> Option<u32> {
        if let Some(Preset::Constant(value)) = self.presets[row as usize] { Some(value) } else { None }
    }

    pub fn emit(&mut self, action: Action, inputs: Vec<RowId>, outputs: usize) -> Vec<RowId> {
        let outputs: Vec<RowId> = (0..outputs).map(|_| self.row(None)).collect();
        let operation = RowOp { action, inputs, outputs: outputs.clone(), site: self.site };
        self.current().operations.push(operation);
        outputs
    }

    fn current(&mut self) -> &mut Segment {
        self.segments.last_mut().expect("a draft starts with a segment")
    }

    pub fn write(&mut self, variable: VariableWord, row: RowId) {
        self.variables[self.segments.len() - 1].insert(variable, row);
    }

    pub fn read(&mut self, variable: VariableWord) -> RowId {
        self.read_in(self.segments.len() - 1, variable)
    }

    fn read_in(&mut self, segment: usize, variable: VariableWord) -> RowId {
        self.variables[segment].get(&variable).copied().unwrap_or_else(|| {
            let row = self.row(None);
            self.joins.push(Join { segment, row, sources: Vec::new(), variable });
            self.variables[segment].insert(variable, row);
            row
        })
    }

    /// The first of so many new labels.
    pub fn labels(&mut self, count: usize) -> Label {
        self.labels.resize(self.labels.len() + count, None);
        self.labels.len() - count
    }

    pub fn close(&mut self, exit: Exit, tested: Vec<RowId>, targets: &[Label]) {
        let (site, segment) = (self.site, self.current());
        segment.edges = targets.iter().map(|&target| Edge { target, moves: Vec::new() }).collect();
        (segment.exit, segment.tested, segment.exit_site) = (exit, tested, site);
    }

    /// Starts a segment. If no lanes need to meet there, and the last one leads straight to it, that goes on.
    pub fn open(&mut self, label: Label, is_meeting_place: bool) {
        let last = self.current();
        if !is_meeting_place && matches!(last.exit, Exit::Jump) && last.edges[0].target == label {
            return self.close(Exit::End, Vec::new(), &[]);
        }
        self.labels[label] = Some(self.segments.len());
        self.segments.push(Segment::default());
        self.variables.push(HashMap::new());
    }

    /// Turns labels into segments and finds the joins' sources. `None` past `most_rows`.
    pub fn link(&mut self, most_rows: usize) -> Option<()> {
        let mut predecessors = vec![Vec::new(); self.segments.len()];
        for (at, segment) in self.segments.iter_mut().enumerate() {
            for edge in &mut segment.edges {
                edge.target = self.labels[edge.target].expect("every block that an edge reaches is decoded");
                predecessors[edge.target].push(at);
            }
        }
        let mut next = 0;
        while let Some(&Join { segment, variable, .. }) = self.joins.get(next) {
            let sources = predecessors[segment].iter().map(|&from| (from, self.read_in(from, variable)));
            self.joins[next].sources = sources.collect();
            next += 1;
            if self.presets.len() > most_rows {
                return None;
            }
        }
        self.remove_needless_joins();
        Some(())
    }

    fn remove_needless_joins(&mut self) {
        let mut same_as: Vec<RowId> = (0..self.presets.len() as RowId).collect();
        let resolve = |same_as: &[RowId], mut row: RowId| {
            while same_as[row as usize] != row {
                row = same_as[row as usize];
            }
            row
        };
        self.joins.sort_by_key(|join| join.segment);
        loop {
            let before = self.joins.len();
            self.joins.retain(|join| {
                let sources = join.sources.iter().map(|&(_, source)| resolve(&same_as, source));
                let mut others = sources.filter(|&source| source != join.row);
                let first = others.next().unwrap_or(fixed::ZERO);
                let is_needed = others.any(|other| other != first);
                if !is_needed {
                    same_as[join.row as usize] = first;
                }
                is_needed
            });
            if self.joins.len() == before {
                break;
            }
        }
        let read_by_segments = self.segments.iter_mut().flat_map(|segment| {
            segment
                .operations
                .iter_mut()
                .flat_map(|operation| &mut operation.inputs)
                .chain(&mut segment.tested)
        });
        let read_by_joins = self.joins.iter_mut().flat_map(|join| &mut join.sources).map(|(_, row)| row);
        for row in read_by_segments.chain(read_by_joins) {
            *row = resolve(&same_as, *row);
        }
    }
}
