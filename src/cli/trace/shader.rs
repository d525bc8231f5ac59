//! The text of a traced shader: each source line that runs, and what it computes or stores.

use std::collections::HashMap;
use std::time::Instant;

use crate::audit::Held;
use crate::backend::reference::spirv::trace::Shown;
use crate::case::{Case, Dispatch};
use crate::num::ScalarType;
use crate::spirv::Scalar;

const VALUES_PER_LINE: usize = 3;

pub struct ShaderLines<'a> {
    case: &'a Case,
    dispatch: &'a Dispatch,
    /// In the dispatch.
    lane: Option<usize>,
    deadline: Instant,
    /// By the instruction's offset.
    headings: HashMap<u32, String>,
    group: Option<usize>,
}

impl<'a> ShaderLines<'a> {
    pub fn new(case: &'a Case, dispatch: &'a Dispatch, lane: Option<usize>, deadline: Instant) -> Self {
        ShaderLines { case, dispatch, lane, deadline, headings: HashMap::new(), group: None }
    }

    pub fn text(&mut self, shown: &Shown) -> String {
        let lanes = shown.lanes.iter().filter(|&&lane| self.lane.is_none_or(|wanted| lane == wanted));
        let Some(&first) = lanes.clone().next() else { return String::new() };
        // A compiler's instructions mean little to someone who wrote GLSL, so there only stores are shown.
        if (shown.target)(first).is_none() && self.dispatch.shader.header.text() != "spirv" {
            return String::new();
        }
        let mut text = String::new();
        if self.group.replace(shown.group) != Some(shown.group) {
            let size = self.dispatch.grid.lanes_per_group();
            text +=
                &format!("group {}, lanes {:?}\n", shown.group, shown.group * size..(shown.group + 1) * size);
        }
        let heading = || heading(self.case, self.dispatch, shown.site, self.deadline);
        text += self.headings.entry(shown.site).or_insert_with(heading);
        let facts: Vec<(usize, String)> = lanes.map(|&lane| (lane, fact(shown, lane))).collect();
        let runs =
            facts.chunk_by(|(lane, fact), (next, same)| lane + 1 == *next && fact == same).map(|run| {
                let (lane, fact) = &run[0];
                match (self.lane, run.len()) {
                    (Some(_), _) => fact.clone(),
                    (_, 1) => format!("{:<32}", format!("{lane}: {fact}")),
                    (_, count) => format!("{:<32}", format!("{lane}..{}: {fact}", lane + count)),
                }
            });
        let runs: Vec<String> = runs.collect();
        text.extend(
            runs.chunks(VALUES_PER_LINE).map(|line| format!("        {}\n", line.join("  ").trim_end())),
        );
        text
    }
}

/// The source line, or else the instruction's name.
fn heading(case: &Case, dispatch: &Dispatch, site: u32, deadline: Instant) -> String {
    let placed = case.at_instruction(dispatch, site, "", deadline);
    match placed.span.filter(|span| span.range != dispatch.shader.header.range) {
        Some(span) => format!("{:>6}: {}\n", span.line_column().0, span.line_text().trim()),
        None => format!("      {}\n", placed.message.trim_start_matches(", at")),
    }
}

/// Such as `tile[3] = 1.5`.
fn fact(shown: &Shown, lane: usize) -> String {
    let scalars: Vec<String> =
        shown.types.iter().zip((shown.scalars)(lane)).map(|(&ty, held)| scalar(ty, held)).collect();
    let value = if scalars.len() == 1 { scalars.concat() } else { format!("({})", scalars.join(", ")) };
    (shown.target)(lane).map_or(value.clone(), |target| format!("{target} = {value}"))
}

fn scalar(ty: Scalar, held: Held) -> String {
    match ScalarType::from_name(&ty.to_string()) {
        _ if held.unset != 0 => "unset".into(),
        Some(ty) => ty.show(ty.read(&held.value.to_le_bytes())),
        None => (held.value != 0).to_string(),
    }
}
