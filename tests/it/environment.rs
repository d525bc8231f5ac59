//! The command on machines that lack something, the cache that runs share, and dumped results.

use std::fs;

use walkdir::WalkDir;

use crate::suite::{Run, Suite};

const WGSL: &str = "buffer b: u32[1] = 1
shader wgsl
  @group(0) @binding(0) var<storage, read_write> b: u32;
  @compute @workgroup_size(1) fn main() { b += 1; }
end
expect b = 2
";

fn gtest_with(suite: &Suite, arguments: &str, variables: &[(&str, &str)]) -> Run {
    suite.finish(suite.command(arguments).envs(variables.iter().copied()).output().unwrap())
}

#[test]
fn a_missing_tool_driver_or_layer_says_what_to_install() {
    let suite = Suite::new(&[("cases/a.gtest", WGSL), ("cases/b.gtest", &WGSL.replace("wgsl", "glsl"))]);
    gtest_with(&suite, "check", &[("PATH", "")]).says("install spirv-tools").says("install glslang-tools");
    let no_driver = [("VK_ICD_FILENAMES", "absent.json"), ("VK_DRIVER_FILES", "absent.json")];
    gtest_with(&suite, "devices", &no_driver).says("install libvulkan1 mesa-vulkan-drivers");
    gtest_with(&suite, "run --validate", &[("VK_LAYER_PATH", "absent")]).refuses("vulkan-validationlayers");
}

#[test]
fn a_damaged_or_unwritable_cache_changes_no_result() {
    let suite = Suite::new(&[("cases/a.gtest", WGSL)]);
    let passes =
        |variables| _ = gtest_with(&suite, "run", variables).ends(0, "1 passed, 0 failed, 0 skipped");
    passes(&[]);
    let entries = WalkDir::new(suite.path(".cache/v1")).into_iter().map(Result::unwrap);
    let entry = entries.map(walkdir::DirEntry::into_path).find(|path| path.is_file()).unwrap();
    let whole = fs::read(&entry).unwrap();
    fs::write(&entry, whole.iter().map(|byte| byte & !1).collect::<Vec<u8>>()).unwrap();
    passes(&[]);
    assert_eq!(fs::read(&entry).unwrap(), whole);
    passes(&[("GTEST_CACHE_DIR", "cases/a.gtest")]);
}

#[test]
fn dump_writes_what_the_failing_dispatch_left() {
    let case = "threads 2
buffer rows: {tag: u8, values: f32[2]}[2] = 1
buffer grid: i16[2][3] = -i
shader rdna2
  v_add_nc_u32 v1, 5, v0
end
test \"a/b\"
expect v1 = 0
expect exec = 3
grid = 0
expect v1 = lane + 5
";
    let suite = Suite::new(&[("cases/a.gtest", case)]);
    suite.run("--dump out").ends(1, "0 passed, 1 failed, 0 skipped");
    let folder = fs::read_dir(suite.path("out/cases/a")).unwrap().next().unwrap().unwrap().path();
    let open = |name: &str| npyz::NpyFile::new(fs::File::open(folder.join(name)).unwrap()).unwrap();
    assert_eq!(open("v1.npy").into_vec::<u32>().unwrap(), [5, 6]);
    assert_eq!(open("exec.npy").into_vec::<u64>().unwrap(), [3]);
    assert_eq!(open("grid.npy").shape(), [2, 3]);
    assert_eq!(open("grid.npy").into_vec::<i16>().unwrap(), [0, -1, -2, -3, -4, -5]);
    assert_eq!(open("rows.npy").dtype().descr(), "[('tag', '<u1'), ('', '|V3'), ('values', '<f4', (2,)), ]");

    suite.run("--dump cases/a.gtest").says("cannot write cases/a.gtest");
    suite.run("--dump out --device all").refuses("one device");
}
