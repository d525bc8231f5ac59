//! Compilers that run as commands: glslang, and those that a suite's settings name.

use std::path::Path;
use std::process::Command;

use super::tool::{self, GLSLANG, io_error, scratch_directory};
use super::{Compiler, Request, Version, line_range};
use crate::base::diag::TextError;
use crate::base::subprocess::Completed;
use crate::spirv::Stage;

pub fn glsl(text: &str, request: &Request) -> Result<Vec<u8>, TextError> {
    let Some(entry) = request.entry.filter(|&entry| entry != "main") else {
        return glslang(text, &[], Version::DEFAULT, request);
    };
    // GLSL starts at `main` alone, and glslang's `-e` would only rename that.
    let calling = format!("{text}#undef main\nvoid main() {{ {entry}(); }}\n");
    let missing = || TextError::new(format!("the shader has no function `{entry}()`"), None);
    let module =
        glslang(&calling, &["-Dmain=replaced_main"], Version::DEFAULT, request).map_err(|error| {
            let is_added = error.range.as_ref().is_some_and(|range| range.start >= text.len());
            if is_added && error.message.contains("no matching overloaded function") {
                missing()
            } else {
                error
            }
        })?;
    // A built-in function can be called too, but only the text's own leave a name in the module.
    let name = format!("{entry}(\0");
    module.windows(name.len()).any(|bytes| bytes == name.as_bytes()).then_some(module).ok_or_else(missing)
}

/// `usual` is the version of SPIR-V, unless the request has one.
pub fn glslang(
    text: &str,
    options: &[&str],
    usual: Version,
    request: &Request,
) -> Result<Vec<u8>, TextError> {
    let stage = match request.options.stage {
        Stage::Compute => "comp",
        Stage::Vertex => "vert",
        Stage::TessellationControl => "tesc",
        Stage::TessellationEvaluation => "tese",
        Stage::Geometry => "geom",
        Stage::Fragment => "frag",
    };
    let vulkan = request.options.version.unwrap_or(Version::DEFAULT).vulkan();
    let spirv = format!("spirv{}", request.options.version.unwrap_or(usual));
    let directory = scratch_directory()?;
    let output = directory.path().join("shader.spv");
    let mut command = GLSLANG.command()?;
    // It fills 30 MB with its built-in functions on each start. In huge pages, that takes a third less time.
    command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000");
    command.args(["--stdin", "--quiet", "-S", stage, "--target-env", vulkan, "--target-env", &spirv]);
    command.args(request.options.debug_lines.then_some("-g"));
    command.args(options).args(&request.options.flags).arg("-o").arg(&output).current_dir(&directory);
    let finished = tool::run(&mut command, text.as_bytes(), request.deadline)?;
    // For HLSL this is only a warning.
    let complaint = finished.complaint();
    if complaint.contains("Entry point not found") && !complaint.contains("ERROR") {
        let entry = request.entry.unwrap_or("main");
        return Err(TextError::new(format!("the shader has no function `{entry}`"), None)
            .with_help("name the entry point: `shader hlsl entry \"name\"`".to_owned()));
    }
    result(&finished, &output, text, "stdin", "glslang")
}

pub fn configured(compiler: &Compiler, text: &str, request: &Request) -> Result<Vec<u8>, TextError> {
    let words = shlex::split(&compiler.command).unwrap_or_default();
    let (program, arguments) =
        words.split_first().filter(|_| compiler.command.contains("{output}")).ok_or_else(|| {
            TextError::new(format!("the command for `{}` in gtest.yaml is not valid", request.language), None)
                .with_help(
                    "it needs balanced quotes and an output: `compiler {input} -o {output}`".to_owned(),
                )
        })?;
    let absolute =
        |path: &Path| std::path::absolute(Path::new(".").join(path)).map_err(|error| io_error(&error));
    let (root, options) = (absolute(&request.settings.root)?, request.options);
    let extension = compiler.extension.as_deref().unwrap_or(request.language).trim_start_matches('.');
    let compiled = run_on_file(text, &format!("shader.{extension}"), program, request, |input, output| {
        let values = [
            ("{input}", input.display().to_string()),
            ("{output}", output.display().to_string()),
            ("{directory}", absolute(request.directory)?.display().to_string()),
            ("{entry}", request.entry.unwrap_or("main").to_owned()),
            ("{stage}", options.stage.to_string()),
            ("{version}", options.version.unwrap_or(Version::DEFAULT).to_string()),
        ];
        let fill =
            |word: &String| values.iter().fold(word.clone(), |word, (name, value)| word.replace(name, value));
        let mut command =
            Command::new(if program.contains('/') { root.join(program) } else { program.into() });
        command.args(arguments.iter().map(fill)).args(&options.flags).current_dir(&root);
        Ok(command)
    });
    compiled.map_err(|error| match error.range {
        Some(_) => error,
        None => error.with_help(format!("gtest.yaml names it as the compiler for `{}`", request.language)),
    })
}

/// Saves the text under this name, and runs the command that `command` makes of that path and the output's.
pub fn run_on_file(
    text: &str,
    name: &str,
    compiler: &str,
    request: &Request,
    command: impl FnOnce(&Path, &Path) -> Result<Command, TextError>,
) -> Result<Vec<u8>, TextError> {
    let directory = scratch_directory()?;
    let (input, output) = (directory.path().join(name), directory.path().join("output.spv"));
    std::fs::write(&input, text).map_err(|error| io_error(&error))?;
    let finished = tool::run(&mut command(&input, &output)?, text.as_bytes(), request.deadline)?;
    result(&finished, &output, text, name, compiler)
}

fn result(
    finished: &Completed,
    output: &Path,
    text: &str,
    input: &str,
    compiler: &str,
) -> Result<Vec<u8>, TextError> {
    if finished.status.success() {
        return std::fs::read(output)
            .map_err(|_| TextError::new(format!("{compiler} wrote no output"), None));
    }
    let complaint = finished.complaint();
    let mut errors = complaint.lines().filter(|line| line.to_lowercase().contains("error"));
    Err(errors.find_map(|line| located_error(line, text, input)).unwrap_or_else(|| {
        let said: Vec<&str> = complaint.lines().filter(|line| *line != input).take(20).collect();
        TextError::new(format!("{compiler} failed: {}", said.join("\n")), None)
    }))
}

/// Reads `INPUT:LINE[:COLUMN]: message` and `INPUT(LINE[,COLUMN]): message`.
fn located_error(said: &str, text: &str, input: &str) -> Option<TextError> {
    let (position, message) = said.split_once(input)?.1.split_once(": ")?;
    let mut numbers = position.split([':', '(', ',', ')', ' ']).filter(|it| !it.is_empty()).map(str::parse);
    let (line, column) = (numbers.next()?.ok()?, numbers.next().and_then(Result::ok));
    let mut range = line_range(text, line, column);
    // glslang gives no column, but starts with the token in quotes.
    let token = message.strip_prefix('\'').and_then(|rest| rest.split_once("' :")).map(|(token, _)| token);
    if let (Some(token), Some(line)) = (token.filter(|token| !token.is_empty()), range.clone())
        && let [(at, _)] = text[line.clone()].match_indices(token).collect::<Vec<_>>()[..]
    {
        range = Some(line.start + at..line.start + at + token.len());
    }
    let message = message.trim_start_matches("error: ").trim_start_matches("'' :").trim();
    Some(TextError::new(message, range))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_positions_of_several_compilers() {
        let text = "first\n  a = bad;\n";
        for (said, marked, message) in [
            ("ERROR: shader.x:2: 'bad' : undeclared identifier ", "bad", "'bad' : undeclared identifier"),
            ("/tmp/t/shader.x:2:7: error: use of 'bad'", "bad;", "use of 'bad'"),
            ("shader.x(2): error 30015: undefined", "a = bad;", "error 30015: undefined"),
        ] {
            let error = located_error(said, text, "shader.x").unwrap();
            assert_eq!((&text[error.range.unwrap()], error.message.as_str()), (marked, message));
        }
    }
}
