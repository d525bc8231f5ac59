//! A hazard in the case's own terms: elements by name, and instructions by their source lines.

use serde::{Deserialize, Serialize};

use super::explain;
use crate::audit::{Hazard, HazardKind, Space};
use crate::base::diag::{Diagnostic, Span};
use crate::case::{Case, Dispatch};
use crate::formula::Memory;
use crate::work::Input;

/// What the audit found, for reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownHazard {
    pub kind: HazardKind,
    pub summary: String,
    /// Such as `out[3]` or `LDS byte 128`.
    pub element: Option<String>,
    /// In the order in which they ran.
    pub lines: Vec<HazardLine>,
    pub cure: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HazardLine {
    /// Such as "wave 1 of group 0 reads it".
    pub role: String,
    pub file: String,
    pub line: usize,
    pub text: String,
}

/// A hazard whose places are still spans.
pub struct LocatedHazard {
    pub kind: HazardKind,
    pub summary: String,
    pub element: Option<String>,
    /// Each place with its role. There is at least one.
    pub places: Vec<(Span, String)>,
    pub cure: String,
}

impl LocatedHazard {
    pub fn new(hazard: &Hazard, case: &Case, dispatch: &Dispatch, input: &Input) -> LocatedHazard {
        let element = hazard.byte.map(|(space, byte)| match space {
            Space::Shared if dispatch.work.amd().is_some() => format!("LDS byte {byte}"),
            Space::Shared => format!("shared byte {byte}"),
            Space::Region(region) => match input.memory.get(region) {
                Some(region) => byte_name(case, dispatch, region.address, byte),
                None => format!("byte {byte} of the program's code"),
            },
        });
        let place = |site: u32, role: &str| {
            let placed = case.at_instruction(dispatch, site, role, input.deadline);
            (placed.span.unwrap_or_else(|| dispatch.shader.header.clone()), placed.message)
        };
        let mut places: Vec<_> = hazard.involved.iter().map(|own| place(own.site, &own.role)).collect();
        if places.is_empty() {
            places.push((dispatch.shader.header.clone(), "in this shader".into()));
        }
        let Hazard { kind, summary, cure, .. } = hazard.clone();
        LocatedHazard { kind, summary, element, places, cure }
    }

    pub fn text(&self) -> String {
        let kind = self.kind.name();
        let element = self.element.as_ref().map_or(String::new(), |element| format!("`{element}`: "));
        Diagnostic::new(format!("{element}{}", self.summary))
            .with_help(format!(
                "{}\nif it is meant, say `allow {kind} \"why\"` before the dispatch",
                self.cure
            ))
            .render_with(kind, &self.places)
    }

    pub fn shown(self) -> ShownHazard {
        let line = |(span, role): (Span, String)| HazardLine {
            role,
            file: span.source.path.display().to_string(),
            line: span.line_column().0,
            text: span.line_text().trim().to_owned(),
        };
        let LocatedHazard { kind, summary, element, places, cure } = self;
        ShownHazard { kind, summary, element, lines: places.into_iter().map(line).collect(), cure }
    }
}

/// Of the region that starts at `address`.
fn byte_name(case: &Case, dispatch: &Dispatch, address: u64, byte: u64) -> String {
    let in_symbol = |index: usize| {
        let own = &case.buffers[index];
        Some((index, (address + byte).checked_sub(own.address).filter(|&byte| byte < own.ty.bytes())?))
    };
    let in_buffer = case.buffer_at(address).map(|index| (index, byte));
    match in_buffer.or_else(|| case.symbols_of(dispatch).find_map(in_symbol)) {
        Some((index, byte)) if byte < case.buffers[index].ty.bytes() => {
            explain::element_name(case, Memory::Buffer(index), byte)
        }
        Some((index, byte)) => format!("byte {byte} of {}", case.buffers[index].name),
        None => (dispatch.work.amd().and_then(|run| run.program.data.byte_name(address + byte)))
            .unwrap_or_else(|| {
                format!("byte {byte} of the kernel's arguments, dispatch packet or work area")
            }),
    }
}
