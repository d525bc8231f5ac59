//! What AmberScript does with its pipelines and buffers: `RUN`, `CLEAR`, `COPY`, `EXPECT` and `REPEAT`.

use super::Reader;
use crate::base::diag::Span;
use crate::script::Parsed;
use crate::script::lines::{Line, LineWords};
use crate::script::model::{Command, DrawFields, Likeness, Probe, Shape, Tolerance};

pub const COMMANDS: [&str; 8] =
    ["RUN", "EXPECT", "COPY", "CLEAR", "CLEAR_COLOR", "CLEAR_DEPTH", "CLEAR_STENCIL", "REPEAT"];

const RELATIONS: [(&str, &str); 6] =
    [("EQ", "=="), ("NE", "!="), ("LT", "<"), ("LE", "<="), ("GT", ">"), ("GE", ">=")];

type Commands = Vec<(Command, Span)>;

impl Reader {
    pub(super) fn command(&mut self, words: &mut LineWords) -> Parsed<Commands> {
        let command = match words.one_of(&COMMANDS)? {
            "RUN" => self.run(words)?,
            "EXPECT" => Command::Probe(self.probe(words)?),
            "COPY" => self.copy(words)?,
            "REPEAT" => return self.repeat(words.count_in(1..=u32::MAX)?, words.line),
            clear => {
                let pipeline = *self.pipelines.find("pipeline", words)?;
                if !self.script.pipelines[pipeline].is_graphics {
                    return Err(words.last().error("only a graphics pipeline can clear"));
                }
                let values = self.clear_values.entry(pipeline).or_default();
                match clear {
                    "CLEAR" => {
                        return Ok(vec![(
                            Command::Clear { pipeline, values: *values },
                            words.line.span.clone(),
                        )]);
                    }
                    "CLEAR_COLOR" => values.colour.copy_from_slice(&colour(4, words)?),
                    "CLEAR_DEPTH" => values.depth = words.real()?,
                    _ => values.stencil = words.count_in(0..=255)?,
                }
                return Ok(Vec::new());
            }
        };
        Ok(vec![(command, words.line.span.clone())])
    }

    fn repeat(&mut self, mut rounds: usize, opener: &Line) -> Parsed<Commands> {
        let round = |reader: &mut Reader| -> Parsed<Commands> {
            let lines = opener.body()?.iter().map(|line| line.read(|words| reader.command(words)));
            Ok(lines.collect::<Parsed<Vec<_>>>()?.into_iter().flatten().collect())
        };
        let (before, mut commands) = (self.clear_values.clone(), Vec::new());
        let mut body = round(self)?;
        // Later rounds clear to the values that the first one set.
        if self.clear_values != before {
            commands = std::mem::replace(&mut body, round(self)?);
            rounds -= 1;
        }
        commands.extend((rounds > 0).then(|| (Command::Repeat { rounds, body }, opener.span.clone())));
        Ok(commands)
    }

    fn run(&self, words: &mut LineWords) -> Parsed<Command> {
        words.take("TIMED_EXECUTION");
        let pipeline = *self.pipelines.find("pipeline", words)?;
        let own = &self.script.pipelines[pipeline];
        if !own.is_graphics {
            return Ok(Command::Dispatch {
                pipeline,
                groups: [words.count()?, words.count()?, words.count()?],
            });
        }
        let shape = match words.one_of(&["DRAW_RECT", "DRAW_GRID", "DRAW_ARRAY"])? {
            "DRAW_ARRAY" => vertices(words)?,
            kind => {
                words.keyword("POS")?;
                let [x, y] = words.reals()?;
                words.keyword("SIZE")?;
                let [width, height] = words.reals()?;
                let cells = if kind == "DRAW_GRID" {
                    Some([words.count_after("CELLS")?, words.count()?])
                } else {
                    None
                };
                Shape::Rectangle { area: [x, y, width, height], cells, is_patch: false }
            }
        };
        Ok(Command::Draw { pipeline, shape })
    }

    fn copy(&mut self, words: &mut LineWords) -> Parsed<Command> {
        let from = *self.buffers.find("buffer", words)?;
        words.keyword("TO")?;
        let to = *self.buffers.find("buffer", words)?;
        if self.script.buffers[to].shape.is_empty() {
            self.script.buffers[to].shape = self.script.buffers[from].shape.clone();
        }
        Ok(Command::Copy { from, to })
    }

    fn probe(&mut self, words: &mut LineWords) -> Parsed<Probe> {
        let buffer = *self.buffers.find("buffer", words)?;
        let kind = words.one_of(&["IDX", "EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER"])?;
        if kind != "IDX" {
            let buffers = [buffer, *self.buffers.find("buffer", words)?];
            let mut limit = || {
                words.keyword("TOLERANCE").and_then(|()| words.real()).map(|limit| f64::from(limit as f32))
            };
            let likeness = match kind {
                "EQ_BUFFER" => Likeness::Equal,
                "RMSE_BUFFER" => Likeness::RootMeanSquare(limit()?),
                _ => Likeness::Histogram(limit()?),
            };
            return Ok(Probe::Buffers { buffers, likeness });
        }
        let x = words.count()?;
        if words.has_number() {
            let area = [x, words.count()?, words.count_after("SIZE")?, words.count()?];
            let colour = colour(words.one_of(&["EQ_RGB", "EQ_RGBA"])?.len() - "EQ_".len(), words)?;
            let tolerances =
                if words.take("TOLERANCE") { words.tolerances()? } else { vec![Tolerance::PIXEL] };
            self.script.buffers[buffer].use_as_image();
            return Ok(Probe::Pixels { buffer, area, colour, tolerances });
        }
        // Of several tolerances, Amber applies the first to every number.
        let tolerances = if words.take("TOLERANCE") { words.tolerances()?[..1].to_vec() } else { Vec::new() };
        let names = RELATIONS.map(|(name, _)| name);
        let name = words.one_of(if tolerances.is_empty() { &names } else { &["EQ"] })?;
        let relation = RELATIONS.iter().find(|(own, _)| *own == name).map_or("==", |&(_, relation)| relation);
        Ok(Probe::Values {
            buffer,
            data: self.script.buffers[buffer].element.read(words, x)?,
            relation,
            tolerances,
        })
    }
}

/// Channels from 0 to 255, as fractions of 1.
fn colour(channels: usize, words: &mut LineWords) -> Parsed<Vec<f64>> {
    (0..channels).map(|_| Ok(f64::from(words.count_in(0..=255)? as f32 / 255.0))).collect()
}

fn vertices(words: &mut LineWords) -> Parsed<Shape> {
    let (mut fields, mut is_indexed) = (DrawFields::default(), false);
    words.keyword("AS")?;
    fields.set("topology", words.word("a topology")?.to_lowercase());
    while !words.is_done() {
        match words.one_of(&["INDEXED", "START_IDX", "COUNT", "START_INSTANCE", "INSTANCE_COUNT"])? {
            "INDEXED" => is_indexed = true,
            "START_IDX" => fields.set("first", words.count()?),
            "COUNT" => fields.set("count", words.count()?),
            "START_INSTANCE" => fields.set("first_instance", words.count()?),
            _ => fields.set("instances", words.count()?),
        }
    }
    Ok(Shape::Vertices { fields, is_indexed })
}
