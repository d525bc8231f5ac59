//! Reads AmberScript: its declarations here and in `buffers` and `pipeline`, and then its `commands`.

mod buffers;
mod commands;
mod pipeline;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Parsed;
use super::lines::{self, LineWords};
use super::model::{Buffer, ClearValues, Code, Script, Shader};
use crate::base::diag::{Source, Span, suggest};
use crate::spirv::Stage;
use buffers::DataType;

const DECLARATIONS: [&str; 13] = [
    "BUFFER",
    "IMAGE",
    "STRUCT",
    "SAMPLER",
    "SHADER",
    "VIRTUAL_FILE",
    "PIPELINE",
    "DERIVE_PIPELINE",
    "DEVICE_FEATURE",
    "DEVICE_EXTENSION",
    "DEVICE_PROPERTY",
    "INSTANCE_EXTENSION",
    "SET",
];

const RAY_TRACING_STAGES: [&str; 6] =
    ["ray_generation", "any_hit", "closest_hit", "miss", "intersection", "callable"];
const RAY_TRACING: &str = "gtest has no ray tracing";

/// Of `#include`s of virtual files, in all.
const MAX_INCLUDES: usize = 1000;

pub fn read(source: &Arc<Source>) -> Parsed<Script> {
    let mut reader = Reader::default();
    for line in lines::of_amber(source)? {
        if line.is_ray_tracing {
            reader.script.skip = Some((RAY_TRACING, line.span.clone()));
        } else {
            line.read(|words| reader.statement(words))?;
        }
        if reader.script.skip.is_some() {
            break;
        }
    }
    Ok(reader.script)
}

#[derive(Default)]
struct Reader {
    script: Script,
    buffers: Names<usize>,
    pipelines: Names<usize>,
    /// A `multi` shader has no stage of its own.
    shaders: Names<(Rc<Shader>, Option<Stage>)>,
    /// The settings of each.
    samplers: Names<String>,
    structs: Names<DataType>,
    virtual_files: Names<Span>,
    /// Of each pipeline.
    clear_values: HashMap<usize, ClearValues>,
}

impl Reader {
    fn statement(&mut self, words: &mut LineWords) -> Parsed<()> {
        if words.peek().is_some_and(|word| commands::COMMANDS.contains(&word)) {
            let commands = self.command(words)?;
            self.script.commands.extend(commands);
            return Ok(());
        }
        let keyword = words.one_of(&[&DECLARATIONS[..], &commands::COMMANDS].concat())?;
        match keyword {
            "BUFFER" | "IMAGE" => {
                let name = self.buffers.new_name(words)?;
                let buffer =
                    if keyword == "BUFFER" { self.buffer(name, words) } else { self.image(name, words) };
                self.add_buffer(buffer?);
            }
            "STRUCT" => {
                let name = self.structs.new_name(words)?;
                self.structs.add(name, self.structure(words)?);
            }
            "SAMPLER" => {
                let name = self.samplers.new_name(words)?;
                self.samplers.add(name, sampler(words)?);
            }
            "SHADER" => self.shader(words)?,
            "VIRTUAL_FILE" => {
                let name = self.virtual_files.new_name(words)?;
                self.virtual_files.add(name, words.line.text()?.clone());
            }
            "PIPELINE" | "DERIVE_PIPELINE" => self.pipeline(keyword == "DERIVE_PIPELINE", words)?,
            // Those that scripts name are part of Vulkan 1.1.
            "INSTANCE_EXTENSION" => _ = words.word("an extension")?,
            "SET" => {
                // `--timeout` bounds the whole script.
                words.keyword("ENGINE_DATA")?;
                words.count_after("fence_timeout_ms")?;
            }
            _ => self.script.require(words)?,
        }
        Ok(())
    }

    fn add_buffer(&mut self, buffer: Buffer) -> usize {
        self.buffers.add(&buffer.name, self.script.buffers.len());
        self.script.add_buffer(buffer)
    }

    fn skip(&mut self, reason: &'static str, words: &mut LineWords) -> Parsed<()> {
        self.script.skip = Some((reason, words.line.span.clone()));
        words.rest();
        Ok(())
    }

    fn shader(&mut self, words: &mut LineWords) -> Parsed<()> {
        if words.peek().is_some_and(|word| RAY_TRACING_STAGES.contains(&word)) {
            return self.skip(RAY_TRACING, words);
        }
        let stage = if words.take("multi") { None } else { Some(stage(words)?) };
        let name = self.shaders.new_name(words)?;
        let formats = ["GLSL", "HLSL", "SPIRV-ASM", "SPIRV-HEX", "SPIRV-BIN", "PASSTHROUGH", "OPENCL-C"];
        let format = words.one_of(&formats)?;
        let mut target =
            words.take("TARGET_ENV").then(|| words.word("a target, such as `spv1.3`")).transpose()?;
        let code = match format {
            "OPENCL-C" => return self.skip("gtest does not compile OpenCL C for Vulkan", words),
            "PASSTHROUGH" if stage == Some(Stage::Vertex) => Code::Passthrough,
            "PASSTHROUGH" => return Err(words.last().error("only a vertex shader can be `PASSTHROUGH`")),
            "SPIRV-BIN" => {
                words.keyword("FILE")?;
                Code::File(words.word("a file")?.to_owned())
            }
            "SPIRV-HEX" => {
                target = Some("");
                Code::of_hex(&self.shader_text(words)?.0, 1)?
            }
            _ => {
                let (text, path) = self.shader_text(words)?;
                self.with_virtual_includes(&text, path)?
            }
        };
        let language = match format {
            "GLSL" => "glsl",
            "HLSL" => "hlsl",
            _ => "spirv",
        };
        let shader =
            Shader { span: words.line.span.clone(), language, code, target: target.map(str::to_owned) };
        self.shaders.add(name, (Rc::new(shader), stage));
        Ok(())
    }

    /// The text, and its path among the virtual files.
    fn shader_text<'a>(&self, words: &mut LineWords<'a>) -> Parsed<(Span, &'a str)> {
        if words.take("VIRTUAL_FILE") {
            let path = words.peek().unwrap_or_default();
            Ok((self.virtual_files.find("virtual file", words)?.clone(), path))
        } else if words.take("FILE") {
            let file = Source::read(&words.line.span.source.beside(words.word("a file")?))?;
            Ok((Span::new(&file, 0..file.text.len()), ""))
        } else {
            Ok((words.line.text()?.clone(), ""))
        }
    }

    /// Puts each virtual file that the text includes in its place. The compiler finds the real ones.
    fn with_virtual_includes(&self, text: &Span, path: &str) -> Parsed<Code> {
        let lines_of = |text: &Span, path: &str| {
            let folder = path.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
            Code::lines(text).into_iter().rev().map(move |line| (line, folder.clone()))
        };
        let (mut lines, mut includes) = (Vec::new(), 0);
        let mut waiting: Vec<_> = lines_of(text, path).collect();
        while let Some(((line, span), folder)) = waiting.pop() {
            let included = line.trim().strip_prefix("#include").and_then(|name| {
                let name = name.trim().trim_matches('"');
                [folder + name, name.to_owned()]
                    .into_iter()
                    .find_map(|path| self.virtual_files.0.get_key_value(&path))
            });
            match included {
                Some(_) if includes == MAX_INCLUDES => {
                    return Err(span.error(format!("a shader includes at most {MAX_INCLUDES} virtual files")));
                }
                Some((path, text)) => {
                    includes += 1;
                    waiting.extend(lines_of(text, path));
                }
                None => lines.push((line, span)),
            }
        }
        Ok(Code::Text(lines))
    }
}

fn stage(words: &mut LineWords) -> Parsed<Stage> {
    words.parsed("a stage, such as `compute` or `fragment`", Stage::named)
}

/// The settings of gtest's `sampler`, whose values have the same names.
fn sampler(words: &mut LineWords) -> Parsed<String> {
    let (mut fields, mut levels) = (Vec::new(), [0.0, 1.0]);
    let (mut compares, mut comparison) = (false, "never");
    while !words.is_done() {
        let filters = [
            "MAG_FILTER",
            "MIN_FILTER",
            "ADDRESS_MODE_U",
            "ADDRESS_MODE_V",
            "ADDRESS_MODE_W",
            "BORDER_COLOR",
        ];
        let others =
            ["MIN_LOD", "MAX_LOD", "NORMALIZED_COORDS", "UNNORMALIZED_COORDS", "COMPARE", "COMPARE_OP"];
        match words.one_of(&[filters, others].concat())? {
            "MIN_LOD" => levels[0] = words.real()?,
            "MAX_LOD" => levels[1] = words.real()?,
            "NORMALIZED_COORDS" => {}
            "UNNORMALIZED_COORDS" => {
                fields.push("unnormalized: true".to_owned());
                levels = [0.0; 2];
            }
            "COMPARE" => compares = words.switch()?,
            "COMPARE_OP" => comparison = words.word("a comparison")?,
            keyword => {
                let field = keyword.to_lowercase().replace("_mode", "").replace("_color", "");
                fields.push(format!("{field}: {:?}", words.word("a value")?));
            }
        }
    }
    fields.extend(compares.then(|| format!("compare: {comparison:?}")));
    fields.extend((levels[0] != 0.0).then(|| format!("min_lod: {:?}", levels[0])));
    fields.push(format!("max_lod: {:?}", levels[1]));
    Ok(format!("{{{}}}", fields.join(", ")))
}

/// The things of one kind that a script has named.
struct Names<T>(HashMap<String, T>);

impl<T> Names<T> {
    fn new_name<'a>(&self, words: &mut LineWords<'a>) -> Parsed<&'a str> {
        let name = words.word("a name")?;
        if self.0.contains_key(name) {
            Err(words.last().error(format!("`{name}` is already defined")))
        } else {
            Ok(name)
        }
    }

    fn add(&mut self, name: &str, value: T) {
        self.0.insert(name.to_owned(), value);
    }

    fn find(&self, kind: &str, words: &mut LineWords) -> Parsed<&T> {
        let name = words.word(&format!("a {kind}"))?;
        self.0.get(name).ok_or_else(|| {
            words
                .last()
                .error(format!("there is no {kind} `{name}`"))
                .with_suggestion(suggest(name, self.0.keys()))
        })
    }
}

impl<T> Default for Names<T> {
    fn default() -> Names<T> {
        Names(HashMap::new())
    }
}
