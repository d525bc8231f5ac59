//! `descriptor` of an image, and the settings of a sampler.

use super::{Compiled, Compiler, Value, View};
use crate::amd::texture::build::{ViewWishes, sampler_words, texture_words};
use crate::amd::texture::tilings::{ROW_BYTES, TILINGS};
use crate::amd::texture::{fields, kind};
use crate::base::diag::{Diagnostic, Span, suggest};
use crate::exec::{Format, Sampler, SamplerValue, Texels};
use crate::formula::{Op, Term, Ty, Type};
use crate::num::ScalarType;
use crate::syntax::ast::{Expr, Name};

const VIEW_FIELDS: [&str; 11] = [
    "kind",
    "tiling",
    "format",
    "dst_sel",
    "width",
    "height",
    "depth",
    "levels",
    "base_level",
    "last_level",
    "base_layer",
];

/// The texels of an image, or of a part of one, of this type.
pub fn texels(ty: &Type, format: &'static Format, span: &Span) -> Compiled<Texels> {
    let mut shape: Vec<usize> = ty.dimensions().into_iter().map(|length| length as usize).collect();
    let scalar = format.scalar().to_string();
    let has_channels = format.channels == 1 || shape.pop() == Some(format.channels);
    if has_channels && !shape.is_empty() && ty.innermost().to_string() == scalar {
        return Ok(Texels { format, shape });
    }
    let channels = if format.channels == 1 { String::new() } else { format!("[{}]", format.channels) };
    Err(span
        .error(format!("{ty} is not an array of {} texels", format.name))
        .with_help(format!("a 2D image in this format has the type {scalar}[height][width]{channels}")))
}

impl Compiler<'_> {
    /// The eight words of the T# of an image, or of a part of one, which lies at `address`.
    pub(super) fn image_descriptor(
        &mut self,
        (view, address): (&View, Term),
        format: &'static Format,
        options: Option<&Expr>,
        span: &Span,
    ) -> Compiled<Value> {
        let shape: Vec<u64> =
            texels(&view.ty, format, span)?.shape.iter().map(|&length| length as u64).collect();
        let wishes = options.map_or(Ok(ViewWishes::default()), |options| self.view_wishes(options))?;
        let words = texture_words(format, &shape, &wishes)
            .map_err(|unfit| span.error(unfit.message).with_suggestion(unfit.help))?;
        let step = view.offset.value().map_or(view.ty.bytes(), |offset| offset as u64);
        if !step.is_multiple_of(ROW_BYTES) {
            return Err(span.error(format!(
                "an image must start at a multiple of {ROW_BYTES} bytes, and this part does not"
            )));
        }
        let mut words = words.map(Term::int);
        words[0] = self.int(Op::Shr, address, 8, span)?;
        let high = self.int(Op::Shr, address, 40, span)?;
        words[fields::ADDRESS_HIGH.word] = self.int(Op::Or, high, words[fields::ADDRESS_HIGH.word], span)?;
        self.word_list(&words, span)
    }

    fn view_wishes(&mut self, options: &Expr) -> Compiled<ViewWishes> {
        let (span, mut wishes) = (&options.span, ViewWishes::default());
        for (name, value) in self.settings(options, "fields, as in `{width: 16}`")?.iter() {
            let mut field = SettingValue { compiler: self, value, span };
            let (wish, names): (_, &[(&str, u32)]) = match name.as_str() {
                "kind" => (&mut wishes.kind, &kind::NAMED),
                "tiling" => (&mut wishes.tiling, &TILINGS),
                "format" => (&mut wishes.format, &[]),
                "dst_sel" => (&mut wishes.selectors, &[]),
                "width" => (&mut wishes.sizes[0], &[]),
                "height" => (&mut wishes.sizes[1], &[]),
                "depth" => (&mut wishes.sizes[2], &[]),
                "levels" => (&mut wishes.levels, &[]),
                "base_level" => (&mut wishes.base_level, &[]),
                "last_level" => (&mut wishes.last_level, &[]),
                "base_layer" => (&mut wishes.base_layer, &[]),
                _ => {
                    let name = Name { text: name.clone(), span: span.clone() };
                    return Err(super::access::no_field("an image's descriptor", &name, &VIEW_FIELDS));
                }
            };
            *wish = Some(if names.is_empty() {
                field.constant(Ty::U32)? as u32
            } else {
                field.one_of(name, names)?
            });
        }
        Ok(wishes)
    }

    /// The four words of an S#.
    pub(super) fn sampler_descriptor(&mut self, settings: Option<&Expr>, span: &Span) -> Compiled<Value> {
        let sampler = settings.map_or(Ok(Sampler::default()), |settings| self.sampler(settings))?;
        self.word_list(&sampler_words(&sampler).map(Term::int), span)
    }

    pub fn sampler(&mut self, settings: &Expr) -> Compiled<Sampler> {
        let (span, mut sampler) = (&settings.span, Sampler::default());
        for (name, value) in self.settings(settings, "settings such as `{filter: \"linear\"}`")?.iter() {
            sampler
                .set(name, &mut SettingValue { compiler: self, value, span })
                .map_err(|error| error.at(span))?;
        }
        Ok(sampler)
    }

    pub(super) fn settings(
        &mut self,
        record: &Expr,
        expected: &str,
    ) -> Compiled<std::sync::Arc<[(String, Value)]>> {
        match self.reference(record)? {
            Value::Record(fields) => Ok(fields),
            other => Err(self.expected(expected, &other, &record.span)),
        }
    }

    pub(super) fn word_list(&mut self, words: &[Term], span: &Span) -> Compiled<Value> {
        let word = |&word: &Term| self.apply(Op::Convert, Ty::U32, &[word], span).map(Value::from);
        words.iter().map(word).collect::<Compiled<_>>().map(Value::List)
    }
}

struct SettingValue<'a, 'scope> {
    compiler: &'a mut Compiler<'scope>,
    value: &'a Value,
    span: &'a Span,
}

impl SettingValue<'_, '_> {
    fn constant(&mut self, ty: Ty) -> Compiled<i128> {
        let term = self.compiler.meet(self.value, ty, true, self.span)?;
        self.compiler.constant(term, self.span)
    }

    fn one_of(&mut self, field: &str, known: &[(&str, u32)]) -> Compiled<u32> {
        let (text, names) = (self.text()?, Vec::from_iter(known.iter().map(|&(name, _)| name)));
        known.iter().find(|(name, _)| *name == text).map(|&(_, number)| number).ok_or_else(|| {
            let help = suggest(&text, &names).unwrap_or_else(|| format!("it may be {}", names.join(", ")));
            self.span.error(format!("unknown `{field}` `{text}`")).with_help(help)
        })
    }
}

impl SamplerValue for SettingValue<'_, '_> {
    fn text(&mut self) -> Result<String, Diagnostic> {
        match self.value {
            Value::Text(text) => Ok(text.to_string()),
            other => Err(self.compiler.expected("a string", other, self.span)),
        }
    }

    fn number(&mut self) -> Result<f32, Diagnostic> {
        Ok(f32::from_bits(self.constant(Ty::Typed(ScalarType::F32))? as u32))
    }

    fn flag(&mut self) -> Result<bool, Diagnostic> {
        Ok(self.constant(Ty::Bool)? != 0)
    }
}
