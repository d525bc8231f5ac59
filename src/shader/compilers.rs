//! Compilers that run as commands: glslang, and those that a suite's settings name.

use std::path::Path;
use std::process::Command;

use super::tool::{self, Finished, GLSLANG};
use super::{Compiler, Request, line_range};
use crate::base::diag::TextError;
use crate::spirv::{DescriptorKind, Module};

pub fn glsl(text: &str, request: &Request) -> Result<Vec<u8>, TextError> {
    let Some(entry) = request.entry.filter(|&entry| entry != "main") else {
        return glslang(text, &[], request);
    };
    // GLSL starts at `main` alone, and glslang's `-e` would only rename that.
    let calling = format!("{text}#undef main\nvoid main() {{ {entry}(); }}\n");
    let missing = || TextError::new(format!("the shader has no function `{entry}()`"), None);
    let module = glslang(&calling, &["-Dmain=replaced_main"], request).map_err(|error| {
        let is_added = error.range.as_ref().is_some_and(|range| range.start >= text.len());
        if is_added && error.message.contains("no matching overloaded function") { missing() } else { error }
    })?;
    // A built-in function can be called too, but only the text's own leave a name in the module.
    let name = format!("{entry}(\0");
    module.windows(name.len()).any(|bytes| bytes == name.as_bytes()).then_some(module).ok_or_else(missing)
}

pub fn hlsl(text: &str, request: &Request) -> Result<Vec<u8>, TextError> {
    // glslang's HLSL buffers are not valid in later versions of SPIR-V.
    let mut options =
        vec!["--target-env", "spirv1.3", "-D", "--auto-map-bindings", "-e", request.entry.unwrap_or("main")];
    // It also takes from `half` and `min16float` their conversions.
    options.extend(text.contains("16_t").then_some("--hlsl-enable-16bit-types"));
    glslang(text, &options, request)
}

/// glslang ignores a register's letter, so `t0` and `u0` would silently be one buffer.
pub fn refuse_shared_registers(module: &Module) -> Result<(), TextError> {
    for aliases in module.descriptors_by_binding() {
        let mut resources = aliases.iter().filter(|own| !matches!(own.kind, DescriptorKind::Sampler));
        if let (Some(first), Some(second)) = (resources.next(), resources.next()) {
            let [first_name, second_name] =
                [first, second].map(|own| own.name.as_deref().unwrap_or("a block"));
            let message = format!(
                "`{first_name}` and `{second_name}` both have binding {} of set {}",
                first.binding, first.set
            );
            return Err(TextError::new(message, None)
                .with_help("a register's number is its binding: number them apart".to_owned()));
        }
    }
    Ok(())
}

fn glslang(text: &str, options: &[&str], request: &Request) -> Result<Vec<u8>, TextError> {
    let directory = scratch_directory()?;
    let output = directory.path().join("shader.spv");
    let mut command = GLSLANG.command()?;
    command
        .args(["--stdin", "--quiet", "-S", "comp", "--target-env", "vulkan1.2", "-o"])
        .arg(&output)
        .args(options);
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
    let directory = scratch_directory()?;
    let name = format!(
        "shader.{}",
        compiler.extension.as_deref().unwrap_or(request.language).trim_start_matches('.')
    );
    let (input, output) = (directory.path().join(&name), directory.path().join("output.spv"));
    std::fs::write(&input, text).map_err(|error| io_error(&error))?;
    let absolute =
        |path: &Path| std::path::absolute(Path::new(".").join(path)).map_err(|error| io_error(&error));
    let root = absolute(&request.settings.root)?;
    let values = [
        ("{input}", input.display().to_string()),
        ("{output}", output.display().to_string()),
        ("{directory}", absolute(request.directory)?.display().to_string()),
        ("{entry}", request.entry.unwrap_or("main").to_owned()),
    ];
    let fill =
        |word: &String| values.iter().fold(word.clone(), |word, (name, value)| word.replace(name, value));

    let words = shlex::split(&compiler.command).unwrap_or_default();
    let (program, arguments) =
        words.split_first().filter(|_| compiler.command.contains("{output}")).ok_or_else(|| {
            TextError::new(format!("the command for `{}` in gtest.yaml is not valid", request.language), None)
                .with_help(
                    "it needs balanced quotes and an output: `compiler {input} -o {output}`".to_owned(),
                )
        })?;
    let mut command = Command::new(if program.contains('/') { root.join(program) } else { program.into() });
    command.args(arguments.iter().map(fill)).current_dir(root);
    let finished = tool::run(&mut command, text.as_bytes(), request.deadline).map_err(|error| {
        error.with_help(format!("gtest.yaml names it as the compiler for `{}`", request.language))
    })?;
    result(&finished, &output, text, &name, program)
}

fn scratch_directory() -> Result<tempfile::TempDir, TextError> {
    tempfile::tempdir().map_err(|error| io_error(&error))
}

fn io_error(error: &std::io::Error) -> TextError {
    TextError::new(format!("cannot prepare the compiler's files: {error}"), None)
}

fn result(
    finished: &Finished,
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
