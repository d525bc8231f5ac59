//! Every `gtest` block in the README and the docs is a case that passes, and every link leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::suite::Suite;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.filter(|path| path.extension().is_some_and(|own| own == "md")).chain([root.join("README.md")]);
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// A block fenced as `LANGUAGE file=NAME` is a file that the page's cases read, and `sh run` makes one.
#[test]
fn every_example_passes() {
    let suite = Suite::new(&[]);
    // The cookbook shows how Triton writes these.
    for name in ["softmax.amdgcn", "softmax.json"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/triton-kernels/gfx1100").join(name);
        suite.write(&format!("cases/cookbook/{name}"), &fs::read_to_string(path).unwrap());
    }
    let mut examples = 0;
    for (path, text) in pages() {
        let page = path.file_stem().unwrap().to_str().unwrap();
        for (number, block) in text.split("\n```").skip(1).step_by(2).enumerate() {
            let (language, body) = block.split_once('\n').unwrap_or((block, ""));
            if language == "gtest" {
                suite.write(&format!("cases/{page}/block {number}.gtest"), body);
                examples += 1;
            } else if let Some((_, name)) = language.split_once(" file=") {
                suite.write(&format!("cases/{page}/{name}"), body);
            } else if language == "sh run" {
                let mut shell = suite.program("sh");
                assert!(
                    shell
                        .args(["-ec", body])
                        .current_dir(suite.path(&format!("cases/{page}")))
                        .status()
                        .unwrap()
                        .success()
                );
            }
        }
    }
    let run = suite.gtest("run --snapshots accept --report report.json");
    assert_eq!(run.code, Some(0));
    assert!(examples > 0 && run.statuses().len() >= examples && !run.statuses().contains(&"skip"));
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in pages() {
        let prose: String =
            text.split("\n```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                link.contains("://") || path.parent().unwrap().join(link).exists(),
                "{}: {link}",
                path.display()
            );
        }
    }
}
