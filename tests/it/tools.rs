//! What the command gives the shader tools, and what it lets them read.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::suite::Suite;

const HLSL: &str = "buffer o: u32[1]
shader hlsl CLAUSES
  INCLUDE
  RWStructuredBuffer<uint> o : register(u0);
  [numthreads(1, 1, 1)] void main() { o[0] = K; }
end
expect o = 1
";

#[test]
fn an_edited_header_is_noticed_however_it_is_included() {
    let spellings = [
        "/* constants */ #include \"k.h\"",
        "# /* of\n two lines */ include /**/ \"k.h\"",
        "#inc\\\nlude \"k.h\" /* on\n and on */",
    ];
    let suite = Suite::new(&[("k.h", "#define K 1")]);
    for (number, include) in spellings.iter().enumerate() {
        suite.write(&format!("{number}.gtest"), &HLSL.replace("CLAUSES", "").replace("INCLUDE", include));
    }
    let run = || suite.run("-j1 --device vulkan --snapshots off 0.gtest 1.gtest 2.gtest");
    assert_eq!(run().statuses(), ["pass"; 3]);
    suite.write("k.h", "#define K 2");
    assert_eq!(run().statuses(), ["fail"; 3]);
}

/// No package that CI can install has DXC, so this stands in: it notes its arguments, and calls glslang.
const DXC: &str = r#"#!/bin/sh
echo "$@" > "$(dirname "$0")/arguments"
while [ $# -gt 3 ]; do shift; done
exec glslangValidator --quiet -D -S comp -e main -DK=1 --target-env vulkan1.1 "$1" -o "$3"
"#;

#[test]
fn dxc_compiles_hlsl_where_it_is_installed() {
    let case = HLSL.replace("CLAUSES", "version \"1.3\" flags \"-HV 2021\"").replace("INCLUDE", "");
    let suite = Suite::new(&[("cases/a.gtest", &case), ("bin/dxc", DXC)]);
    std::fs::set_permissions(suite.path("bin/dxc"), Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", suite.path("bin").display(), std::env::var("PATH").unwrap());
    assert_eq!(suite.run_with(&[("PATH", &path)], "--device vulkan --snapshots off").statuses(), ["pass"]);
    let arguments = suite.read("bin/arguments");
    assert!(
        arguments.starts_with("-spirv -T cs_6_6 -E main -fspv-target-env=vulkan1.1 -HV 2021 "),
        "{arguments}"
    );
    assert!(arguments.contains("shader.hlsl -Fo "), "{arguments}");
}
