//! Amber's and VkRunner's scripts: their verdicts, the lines that messages point at, and `gtest import`.

use crate::suite::{Run, Suite};

const COMPUTE: &str = include_str!("../../cases/scripts/compute.amber");
const DRAW: &str = include_str!("../../cases/scripts/draw.amber");
const BUFFERS: &str = include_str!("../../cases/scripts/buffers.shader_test");
const TRIANGLES: &str = include_str!("../../cases/scripts/triangles.vkscript");

const RACE: &str = "\
#!amber
SHADER compute racing GLSL
#version 450
layout(binding = 0) buffer Last { uint last; };
void main() { last = gl_WorkGroupID.x; }
END
BUFFER last DATA_TYPE uint32 DATA 9 END
PIPELINE compute groups
  ATTACH racing
  BIND BUFFER last AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN groups 2 1 1
EXPECT last IDX 0 LT 2
";

/// Each script with one edit, and what must come of it: the status, and a part of the message.
const EDITS: [(&str, &str, &str, &str, &str); 28] = [
    (COMPUTE, "RUN add 2 1 1", "RUN\u{a0}add 2 1 1", "error", "U+00A0, a space that is not the plain one"),
    (COMPUTE, "EQ 1 1.5 2 2.5", "EQ 1 1.5 2 2.5001", "fail", "values[3]"),
    (COMPUTE, "EQ 4 36 68 100", "EQ 4 36 68 101", "fail", "values[3]"),
    (COMPUTE, "1% EQ 36.3", "1% EQ 36.4", "fail", ""),
    (COMPUTE, "GT 67 99", "GT 67 100", "fail", ""),
    (COMPUTE, "NE 36", "NE 46", "fail", ""),
    (COMPUTE, "saved TOLERANCE 5", "saved TOLERANCE 4.9", "fail", ""),
    (COMPUTE, "EXPECT values IDX 4 NE 36", "EXPECT saved EQ_BUFFER values", "fail", "saved[1]"),
    (COMPUTE, "EQ 1 2 3 -4 4", "EQ 1 2 3 -5 4", "fail", ""),
    (COMPUTE, "IDX 8 GT 67 99", "IDX 12 GT 99 0", "error", "probes byte 16 of a buffer of 16"),
    (COMPUTE, "RUN add 2 1 1", "RUN ad 2 1 1", "error", "did you mean `add`"),
    (COMPUTE, "RUN add 2 1 1", "RUN add 2 1", "error", "and the line ends"),
    (COMPUTE, "COPY values TO saved", "COPY values TO shift", "error", "differ in type or size"),
    (
        COMPUTE,
        "  particles[1].id += shift;",
        "  particles[1].id += shifted;",
        "error",
        "undeclared identifier",
    ),
    (COMPUTE, "SIZE 4 FILL 0.0", "SIZE 4 FLIL 0.0", "error", "did you mean `FILL`"),
    (
        COMPUTE,
        "BUFFER shift DATA_TYPE int32 DATA -20",
        "BUFFER shift DATA_TYPE int32 DATA 0.5",
        "error",
        "a whole number",
    ),
    (COMPUTE, "# Buffers of", "DEVICE_FEATURE shaderFloat128 #", "error", "not a Vulkan feature"),
    (DRAW, "EQ_RGBA 255 0 0 255", "EQ_RGBA 255 0 0 254", "fail", ""),
    (DRAW, "0 128 128 TOLERANCE 1%", "0 128 131 TOLERANCE 1%", "fail", ""),
    (DRAW, "IDX 4 4 SIZE 12 4", "IDX 4 3 SIZE 12 4", "fail", "picture[3][4]"),
    (DRAW, "IDX 4 4 SIZE 12 4", "IDX 4 4 SIZE 13 4", "error", "not part of 16 x 8"),
    (DRAW, "EXPECT mirrored EQ_HIST", "CLEAR near\nEXPECT mirrored EQ_HIST", "fail", "EQ_HIST"),
    (DRAW, "COMPARE_OP less", "COMPARE_OP les", "error", "did you mean `less`"),
    (BUFFERS, "== 10", "== 40", "fail", ""),
    (BUFFERS, "~= -6.255", "~= -6.27", "fail", ""),
    (BUFFERS, "== 3 4", "== 2 4", "fail", ""),
    (TRIANGLES, "(1, 1, 0)", "(1, 0.99, 0)", "fail", ""),
    (
        TRIANGLES,
        "draw arrays TRIANGLE_STRIP 0 4",
        "draw arrays TRIANGLE_STRIP 1 4",
        "error",
        "needs 5 vertices",
    ),
];

fn on_vulkan(suite: &Suite, arguments: &str) -> Run {
    suite.gtest(&format!("run --report report.json {arguments}"))
}

fn ending(script: &str) -> &'static str {
    if script == BUFFERS { "shader_test" } else { "amber" }
}

#[test]
fn an_edit_gives_its_verdict_at_its_line() {
    let suite = Suite::new(&[]);
    for (number, (script, old, new, ..)) in EDITS.iter().enumerate() {
        assert_eq!(script.matches(old).count(), 1, "{old}");
        suite.write(&format!("cases/{number:02}.{}", ending(script)), &script.replace(old, new));
    }
    let run = on_vulkan(&suite, "");
    assert_eq!(run.statuses(), EDITS.map(|(_, _, _, status, _)| status));
    for (message, (script, old, new, _, cause)) in run.column("message").into_iter().zip(EDITS) {
        let line = script[..script.find(old).unwrap()].matches('\n').count() + new.lines().count();
        // A pipeline's state is checked at the draw that uses it.
        let is_located =
            message.contains(&format!(".{}:{line}:", ending(script))) || old.starts_with("COMPARE_OP");
        assert!(message.contains(cause) && is_located, "{new} at line {line}: {message}");
    }
}

#[test]
fn an_import_gives_the_verdict_of_its_script_and_replaces_nothing() {
    let wrong = DRAW.replace("EQ_RGB 0 0 255", "EQ_RGB 0 1 255");
    let scripts = [
        ("a.amber", COMPUTE),
        ("b.amber", DRAW),
        ("c.shader_test", BUFFERS),
        ("d.vkscript", TRIANGLES),
        ("e.amber", &wrong),
    ];
    let suite = Suite::new(&scripts);
    assert_eq!(suite.gtest("import a.amber b.amber c.shader_test d.vkscript e.amber").code, Some(0));
    let run = on_vulkan(&suite, "--snapshots off a.gtest b.gtest c.gtest d.gtest e.gtest");
    assert_eq!(run.statuses(), ["pass", "pass", "pass", "pass", "fail"]);
    assert_eq!(suite.gtest("import --print a.amber").stdout, suite.read("a.gtest"));
    assert!(suite.read("a.gtest").contains("buffer values: f32[4] = f32(1.0 + i * 0.5)\n"));

    // Both groups write one word, which only the audit minds.
    suite.write("race.amber", RACE);
    suite.gtest("import race.amber");
    assert_eq!(on_vulkan(&suite, "--snapshots off race.amber race.gtest").statuses(), ["pass", "pass"]);
    assert_eq!(on_vulkan(&suite, "--audit on race.amber").statuses(), ["fail"]);

    suite.write("a.gtest", "# edited");
    let again = suite.gtest("import a.amber");
    assert!(again.code == Some(1) && again.stderr.contains("cannot write a.gtest"));
    assert_eq!(suite.read("a.gtest"), "# edited");
}

#[test]
fn a_script_needs_no_snapshot_and_no_probe_and_may_be_saved_on_windows() {
    let windows = format!("\u{feff}{}", COMPUTE.replace('\n', "\r\n"));
    let unprobed: String = DRAW.split_inclusive('\n').filter(|line| !line.starts_with("EXPECT")).collect();
    let suite = Suite::new(&[("cases/a.amber", &windows), ("cases/b.amber", &unprobed)]);
    assert_eq!(
        suite.finish(suite.command("run --report report.json").env("CI", "1").output().unwrap()).statuses(),
        ["pass", "pass"]
    );
    assert_eq!(on_vulkan(&suite, "cases/a.amber::a --snapshots accept").statuses(), ["pass"]);
    assert!(!suite.has("snapshots"));
}

#[test]
fn a_nan_satisfies_only_a_probe_for_one() {
    let suite = Suite::new(&[]);
    let probes = ["EQ nan", "EQ 1", "NE 1", "LT 1", "LE 1", "GT 1", "GE 1", "TOLERANCE 1e30 EQ 1"];
    for (number, probe) in probes.iter().enumerate() {
        suite.write(
            &format!("cases/{number}.amber"),
            &format!("#!amber\nBUFFER b DATA_TYPE float DATA nan END\nEXPECT b IDX 0 {probe}\n"),
        );
    }
    assert_eq!(on_vulkan(&suite, "").statuses(), [&["pass"][..], &["fail"; 7]].concat());
}

#[test]
fn what_cannot_run_is_named() {
    let suite = Suite::new(&[
        ("cases/a.amber", "#!amber\nSHADER ray_generation rays GLSL\nEND\n"),
        ("cases/b.amber", "#!amber\nSHADER compute line OPENCL-C\nkernel void line() {}\nEND\n"),
        ("cases/c.amber", "#!amber\nSHADER compute open GLSL\n#version 450\n"),
        ("cases/d.amber", "BUFFER b DATA_TYPE float DATA 1 END\n"),
        ("cases/e.amber", "#!amber\n"),
    ]);
    let run = on_vulkan(&suite, "");
    assert_eq!(run.statuses(), ["skip", "skip", "error", "error", "error"]);
    let causes = ["ray tracing", "OpenCL C", "has no `END`", "needs `#!amber`", "neither runs nor probes"];
    assert!(
        run.column("message").iter().zip(causes).all(|(message, cause)| message.contains(cause)),
        "{}",
        run.stdout
    );
}

#[test]
fn a_dumped_png_reads_back() {
    let draw = "target pixels: u8[2][3][4] format bgra8_unorm\nshader glsl fragment\n#version 450\n\
        layout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(floor(gl_FragCoord.xy), 9, 200) / 255; }\nend\n";
    let suite =
        Suite::new(&[("cases/a.gtest", &format!("{draw}expect pixels[y][x] = [9, y, x, 200] within 1"))]);
    assert_eq!(on_vulkan(&suite, "--snapshots off --dump dump").statuses(), ["pass"]);
    let check = "expect pixels[y][x][c] = file(\"../dump/cases/a/a/pixels.png\")[y][x][[2, 1, 0, 3][c]]";
    suite.write("cases/a.gtest", &format!("{draw}{check}"));
    assert_eq!(on_vulkan(&suite, "--snapshots off").statuses(), ["pass"]);
}

#[test]
fn a_histogram_distance_pairs_the_values_in_sorted_order() {
    // In that order only the 0 and a 64 differ, which is 64 / 256 for one pixel of four.
    let script = |tolerance: f64| {
        format!(
            "#!amber
BUFFER a DATA_TYPE vec4<uint8> DATA 0 1 2 3  64 1 2 3  128 1 2 3  192 1 2 3 END
BUFFER b DATA_TYPE vec4<uint8> DATA 192 1 2 3  128 1 2 3  64 1 2 3  64 1 2 3 END
EXPECT a EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE {tolerance}
"
        )
    };
    let suite = Suite::new(&[("cases/a.amber", &script(0.0625)), ("cases/b.amber", &script(0.0624))]);
    assert_eq!(on_vulkan(&suite, "").statuses(), ["pass", "fail"]);
}

#[test]
fn vkrunner_probes_what_is_stored() {
    let script = |format: &str, probe: &str| {
        format!(
            "[require]\nframebuffer {format}\n[vertex shader passthrough]\n[fragment shader]\n#version 450
layout(location = 0) out vec4 colour;
void main() {{ colour = vec4(0.5, 0, 0, 1); }}
[test]\ndraw rect -1 -1 2 2\nprobe all rgba {probe}\n"
        )
    };
    let suite = Suite::new(&[
        ("cases/a.shader_test", &script("R8G8B8A8_SRGB", "0.735 0 0 1")),
        ("cases/b.shader_test", &script("R8G8B8A8_SRGB", "0.5 0 0 1")),
        ("cases/c.shader_test", &script("R8_UNORM", "0.5 0 0 1")),
        ("cases/d.shader_test", &script("R8_UNORM", "0.5 0.7 0 1")),
    ]);
    assert_eq!(on_vulkan(&suite, "").statuses(), ["pass", "fail", "pass", "error"]);
}
