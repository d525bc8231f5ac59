//! A sampler's settings, by the names that a case gives them.

use crate::base::diag::{Diagnostic, suggest};

const FIELDS: [&str; 13] = [
    "filter",
    "mag_filter",
    "min_filter",
    "mip_filter",
    "address",
    "address_u",
    "address_v",
    "address_w",
    "border",
    "compare",
    "min_lod",
    "max_lod",
    "unnormalized",
];

// Each list is in the order of Vulkan's numbers.
const FILTERS: [&str; 2] = ["nearest", "linear"];
const ADDRESS_MODES: [&str; 5] =
    ["repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge"];
const BORDERS: [&str; 6] = [
    "float_transparent_black",
    "int_transparent_black",
    "float_opaque_black",
    "int_opaque_black",
    "float_opaque_white",
    "int_opaque_white",
];
const COMPARISONS: [&str; 8] =
    ["never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always"];

/// Filters, address modes, the border and the comparison hold Vulkan's numbers for them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sampler {
    pub mag_filter: i32,
    pub min_filter: i32,
    pub mip_filter: i32,
    pub address: [i32; 3],
    /// `None` is transparent black, of the image's kind of number.
    pub border: Option<i32>,
    pub compare: Option<i32>,
    pub min_lod: f32,
    pub max_lod: Option<f32>,
    pub unnormalized: bool,
}

/// A field's value, evaluated as whichever type the field takes.
pub trait SamplerValue {
    fn text(&mut self) -> Result<String, Diagnostic>;
    fn number(&mut self) -> Result<f32, Diagnostic>;
    fn flag(&mut self) -> Result<bool, Diagnostic>;
}

impl Sampler {
    pub fn set(&mut self, field: &str, value: &mut impl SamplerValue) -> Result<(), Diagnostic> {
        let mut choice = |choices: &[&str]| {
            let text = value.text()?;
            let number = choices.iter().position(|choice| *choice == text);
            number.map(|number| number as i32).ok_or_else(|| unknown(&format!("`{field}`"), &text, choices))
        };
        match field {
            "filter" => [self.mag_filter, self.min_filter] = [choice(&FILTERS)?; 2],
            "mag_filter" => self.mag_filter = choice(&FILTERS)?,
            "min_filter" => self.min_filter = choice(&FILTERS)?,
            "mip_filter" => self.mip_filter = choice(&FILTERS)?,
            "address" => self.address = [choice(&ADDRESS_MODES)?; 3],
            "address_u" => self.address[0] = choice(&ADDRESS_MODES)?,
            "address_v" => self.address[1] = choice(&ADDRESS_MODES)?,
            "address_w" => self.address[2] = choice(&ADDRESS_MODES)?,
            "border" => self.border = Some(choice(&BORDERS)?),
            "compare" => self.compare = Some(choice(&COMPARISONS)?),
            "min_lod" => self.min_lod = value.number()?,
            "max_lod" => self.max_lod = Some(value.number()?),
            "unnormalized" => self.unnormalized = value.flag()?,
            _ => return Err(unknown("sampler field", field, &FIELDS)),
        }
        Ok(())
    }

    /// The border's name, if the case states one and it can be sampled.
    pub fn visible_border(&self) -> Option<&'static str> {
        let shows = self.address.iter().any(|&mode| ADDRESS_MODES[mode as usize] == "clamp_to_border");
        self.border.filter(|_| shows).map(|border| BORDERS[border as usize])
    }

    /// Refuses the combinations that Vulkan does not allow.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let levels = 0.0..=self.max_lod.unwrap_or(1000.0);
        if !levels.contains(&self.min_lod) {
            return Err(Diagnostic::new("`min_lod` must lie between 0 and `max_lod`"));
        }
        let clamps = |mode: &i32| ADDRESS_MODES[*mode as usize].starts_with("clamp");
        let one_level =
            self.mip_filter == 0 && self.min_lod == 0.0 && self.max_lod.is_none_or(|most| most == 0.0);
        let is_plain = self.mag_filter == self.min_filter && self.compare.is_none() && one_level;
        if self.unnormalized && !(is_plain && self.address[..2].iter().all(clamps)) {
            return Err(Diagnostic::new("Vulkan does not allow this `unnormalized` sampler")
                .with_help("it needs one filter, a clamping address mode, and no level or comparison"));
        }
        Ok(())
    }
}

fn unknown(what: &str, name: &str, known: &[&str]) -> Diagnostic {
    let listed = format!("it may be {}", known.join(", "));
    Diagnostic::new(format!("unknown {what} `{name}`")).with_help(suggest(name, known).unwrap_or(listed))
}
