//! The language server and the Vim syntax, through Neovim.

use std::io::BufReader;
use std::process::Stdio;

use lsp_server::Message;
use serde_json::{Value, from_value, json, to_value};

use crate::suite::Suite;

const CASE: &str = "\
use \"common é.gtinc\"
for T in [u32, f32]
buffer rows: {sum: T, top: u8}[lanes] # 😀
let size = len(rows) * T.bytes
v1 = \"😀\" == \"\" ? T(0) : T(twice(lane))
shader rdna2
again:
  v_mvo_b32 v2, v1 ; a copy
  s_add_u32 s0, ${size}, 1
  s_cbranch_execz again
end
expect rows[j].top = rows[j].top
expect v2 = v1
";

#[test]
fn neovim_gets_errors_hovers_definitions_completions_and_colours() {
    let asked = json!({
        "hover": ["v2 = |v1", "${|size}", "let |size", "buffer |rows", "|s_add_u32", "T(|twice(", "rows) |* T", "|expect v2"],
        "definition": ["T(|twice(", "${|size}", "= |rows[j]", "= rows[|j]", "execz |again", "\"|common"],
        "completion": ["|s_add_u32", "v2 = |v1", "= rows[j].|top", "|expect v2", "* T.|bytes"],
        "syntax": ["|expect v2", "|s_add_u32", "; |a copy", "[|u32", "[|lanes]", "v2 = |v1", "# |😀"],
    });
    let files = [
        ("a case.gtest", CASE),
        ("common é.gtinc", "\nlet twice(x) = 2 * x\n"),
        ("asked.json", &asked.to_string()),
    ];
    let suite = Suite::new(&files);
    let root = env!("CARGO_MANIFEST_DIR");
    let mut editor = suite.program("nvim");
    editor.env("GTEST", env!("CARGO_BIN_EXE_gtest")).env("ROOT", root).env("HOME", suite.path("home"));
    editor.args(["--headless", "--clean", "-n", "--cmd", "let &runtimepath .= ',' . $ROOT . '/editors/vim'"]);
    editor.args(["-c", "lua dofile(vim.env.ROOT .. '/tests/data/editor.lua')", "a case.gtest"]);
    suite.finish(editor.output().expect("Neovim is installed"));

    let seen: Value = serde_json::from_str(&suite.read("seen.json")).unwrap();
    assert_eq!(seen["problem"], Value::Null);
    assert_eq!(seen["errors"], json!([[7, 2, "unknown instruction `v_mvo_b32`\ndid you mean `v_mov_b32`?"]]));
    assert_eq!(seen["mended"], 0);
    assert_eq!(
        seen["hover"].as_array().unwrap()[..7],
        [
            "u32\nf32",
            "int = 128",
            "int = 128",
            "the type {sum: u32, top: u8}[32]\nthe type {sum: f32, top: u8}[32]",
            "s_add_u32  u32, scc <- u32, u32  (SOP2 0)",
            "int",
            "int = 128",
        ]
    );
    assert!(seen["hover"][7].as_str().unwrap().starts_with("expect place = formula"));
    let (case, used) = ("a case.gtest", "common é.gtinc");
    assert_eq!(
        seen["definition"],
        json!([[used, 1, 4], [case, 3, 4], [case, 2, 7], [case, 11, 12], [case, 6, 0], [used, 0, 0]])
    );
    let offered = [
        ("v_fma_f32", "expect"),
        ("twice", "v_fma_f32"),
        ("sum", "lane"),
        ("snapshot", "popcount"),
        ("is_float", "sum"),
    ];
    for (labels, (present, absent)) in seen["completion"].as_array().unwrap().iter().zip(offered) {
        let has = |label: &str| labels.as_array().unwrap().contains(&label.into());
        assert!(has(present) && !has(absent), "{present} or {absent}: {labels}");
    }
    let groups = ["Statement", "Instruction", "AssemblyComment", "Type", "BuiltIn", "Register", "Comment"];
    assert_eq!(seen["syntax"], json!(groups.map(|group| format!("gtest{group}"))));
}

#[test]
fn the_highlighters_know_every_statement() {
    for highlighter in ["editors/vim/syntax/gtest.vim", "editors/vscode/syntaxes/gtest.tmLanguage.json"] {
        let text = std::fs::read_to_string(format!("{}/{highlighter}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let listed: Vec<&str> =
            text.split("(test|").nth(1).unwrap().split(')').next().unwrap().split('|').collect();
        for (keyword, _) in &gtest_engine::internal::syntax::STATEMENTS[1..] {
            assert!(listed.contains(keyword), "{highlighter} lacks {keyword}");
        }
    }
}

#[test]
fn a_uri_may_hold_what_an_editor_leaves_unescaped() {
    let suite = Suite::new(&[("[x]/common.gtinc", "let one = 1\n")]);
    let uri = format!("file://{}", suite.path("[x]/é.gtest").display()).replace(' ', "%20");
    let text = "use \"common.gtinc\"\nshader rdna2\nend\nexpect v0 = one + two\n";
    let mut server = suite.command("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut send = |message: Value| from_value::<Message>(message).unwrap().write(&mut input).unwrap();
    let mut receive = || to_value(Message::read(&mut output).unwrap()).unwrap();
    send(json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}));
    receive();
    send(json!({"method": "initialized", "params": {}}));
    send(json!({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": uri, "text": text}}}));
    let published = receive()["params"].take();
    assert_eq!(published["uri"], uri);
    assert!(published["diagnostics"][0]["message"].as_str().unwrap().contains("`two`"), "{published}");
    let at = json!({"textDocument": {"uri": uri}, "position": {"line": 3, "character": 13}});
    send(json!({"id": 2, "method": "textDocument/definition", "params": at}));
    assert!(receive()["result"]["uri"].as_str().unwrap().ends_with("/%5Bx%5D/common.gtinc"));
    drop(input);
    server.wait().unwrap();
}
