//! The HTML report, in Chromium.

use serde_json::{Value, json};

use super::*;

/// What the steps of a test can call.
const HELPERS: &str = "
const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const texts = (selector) => all(selector).map((found) => found.textContent);
const type = (text, id = '#filter') => Object.assign(one(id), { value: text }).dispatchEvent(new Event('input'));
const press = (selector, key) => one(selector).dispatchEvent(new KeyboardEvent('keydown', { key }));
const back = () => new Promise((done) => { addEventListener('popstate', done, { once: true }); history.back(); });
const inspected = () => texts('.inspector td')[0] ?? texts('.inspector')[0];
const pixels = (canvas) => {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return Array.from({ length: data.length / 4 }, (_, k) => [...data.slice(4 * k, 4 * k + 4)]);
};
const redCells = (canvas) => pixels(canvas).flatMap(([red, green], k) => red > 200 && green < 60 ? [[Math.floor(k / canvas.width), k % canvas.width]] : []);
const point = (kind, canvas, row, column) => {
  const box = canvas.getBoundingClientRect();
  const [clientX, clientY] = [box.left + (column + 0.5) * box.width / canvas.width, box.top + (row + 0.5) * box.height / canvas.height];
  canvas.dispatchEvent(new MouseEvent(kind, { clientX, clientY, bubbles: true }));
};
const isInView = (found) => {
  const [box, view] = [found, found.closest('main')].map((own) => own.getBoundingClientRect());
  return box.left >= view.left && box.right <= view.right && box.top >= view.top && box.bottom <= view.bottom;
};";

/// Opens `report.html`, runs `steps` after the page's own script, and gives what they return.
pub fn in_browser(suite: &Suite, steps: &str) -> Value {
    in_window(suite, "1200,800", "", steps)
}

fn in_window(suite: &Suite, size: &str, fragment: &str, steps: &str) -> Value {
    let probe = format!(
        "<script>{HELPERS}
(async () => {{ {steps} }})().catch(String).then((seen) => document.title = new TextEncoder().encode(JSON.stringify(seen)).join(' '));
</script>"
    );
    suite.write("probed.html", &(suite.read("report.html") + &probe));
    let mut chromium = suite.program("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--virtual-time-budget=60000",
    ]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium
        .args(["--user-data-dir=profile", &format!("--window-size={size}"), "--dump-dom"])
        .arg(format!("file://{}{fragment}", suite.path("probed.html").display()));
    let page = String::from_utf8(chromium.output().expect("chromium is installed").stdout).unwrap();
    let title = page.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    let bytes: Vec<u8> =
        title.split(' ').map(|byte| byte.parse().expect("the steps ran to their end")).collect();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn lanes_are_drawn_by_wave_and_users_text_stays_text() {
    let name = "</script><img src=x onerror=alert(1)><!-- {data}";
    let text = format!(
        "test \"{name}\"\nthreads 48\ngroups 2\nv2 = lane\nshader rdna2\n  v_mov_b32 v1, v2 ; <img src=y>\nend\nexpect v1 = v2 == 50 || v2 == 90 ? 7 : v2\n"
    );
    let suite = Suite::new(&[("cases/a.gtest", &(passing("good", 1) + &text))]);
    suite.run("--report report.html");
    let seen = in_browser(
        &suite,
        "const seen = {
           title: texts('h2'), images: all('img').length, marked: texts('mark'), waves: texts('.labels > *'),
           wrong: redCells(one('canvas')), first: texts('.inspector td'), note: texts('.note')[0].split('\\n')[0],
           tabStops: all('.grid, .grid *').filter((found) => found.tabIndex >= 0).length, visited: [],
         };
         const visit = (act) => { act(); seen.visited.push(inspected()); };
         visit(() => ['mouseenter', 'mouseover', 'mousemove'].forEach((kind) => point(kind, one('canvas'), 0, 3)));
         for (const key of ['ArrowRight', 'ArrowUp', 'ArrowLeft', 'n', 'n', 'p']) visit(() => press('.grid', key));
         visit(() => point('click', one('canvas'), 0, 3));
         one('#statuses .pass').click();
         return { ...seen, passes: texts('h2'), hasSource: texts('.source')[0].includes('<img src=y>') };",
    );
    let expected = json!({
        "title": [format!("fail cases/a.gtest::{name}")],
        "images": 0,
        "marked": ["  v_mov_b32 v1, v2 ; <img src=y>", "expect v1 = v2 == 50 || v2 == 90 ? 7 : v2"],
        "waves": ["group 0 wave 0", "group 0 wave 1", "group 1 wave 0", "group 1 wave 1"],
        "wrong": [[2, 2], [3, 10]],
        "first": ["lane 50", "7 0x00000007", "50 0x00000032", "", "v2 = 50"],
        "note": "note: `v_mov_b32` last wrote the first wrong value",
        "tabStops": 1,
        "visited": ["lane 50", "lane 51", "lane 35", "lane 34", "lane 50", "lane 90", "lane 50", "lane 3"],
        "passes": ["pass cases/a.gtest::good"],
        "hasSource": true,
    });
    assert_eq!(seen, expected);
}

#[test]
fn every_view_has_an_address_that_back_and_a_reload_keep() {
    let many = "test \"many & more\"\nfor k in 0..8\nshader rdna2\n  v_mov_b32 v1, 1\nend\nexpect v1 = k < 2 ? 1 : 2\n";
    let suite = Suite::new(&[("cases/a.gtest", &(failing("other") + many))]);
    suite.run("--report report.html");
    let seen = in_browser(
        &suite,
        "type('many fail');
         const rows = all('.row').length;
         all('.row')[1].click();
         all('.row')[4].click();
         const [address, last] = [one('h2 a').hash, texts('h2')[0]];
         await back();
         return { rows, address, last, before: texts('h2')[0] };",
    );
    let title = |k: u32| format!("fail cases/a.gtest::many & more[k={k}]");
    assert_eq!(
        [&seen["rows"], &seen["last"], &seen["before"]],
        [&json!(6), &json!(title(6)), &json!(title(3))]
    );

    let steps = "return [texts('h2')[0], one('#filter').value, all('.row').length];";
    let reloaded = in_window(&suite, "1200,800", seen["address"].as_str().unwrap(), steps);
    assert_eq!(reloaded, json!([title(6), "many fail", 6]));
}

#[test]
fn an_errors_line_is_marked_and_poison_has_its_name() {
    let cases = test("unwritten", 0xcdcd_cdcd, "expect v1 = 5")
        + "test \"wrong\"\nshader rdna2\n  v_nothing v1\nend\nexpect v1 = 1\n";
    let suite = Suite::new(&[("cases/a.gtest", &cases)]);
    suite.run("--report report.html");
    let steps = "const actual = texts('.inspector td')[2]; type('error'); return [actual, texts('mark')];";
    assert_eq!(in_browser(&suite, steps), json!(["poison 0xcdcdcdcd", ["  v_nothing v1"]]));
}

#[test]
fn a_narrow_window_shows_a_large_grid_whole() {
    let suite = Suite::new(&[(
        "cases/a.gtest",
        &format!("groups 128\n{}", test("a", 1, "expect v1 = lane == 4095 ? 2 : 1")),
    )]);
    suite.run("--report report.html");
    let steps =
        "return [isInView(one('canvas')), isInView(one('.cursor')), redCells(one('canvas')), inspected()];";
    assert_eq!(in_window(&suite, "500,1000", "", steps), json!([true, true, [[63, 63]], "lane 4095"]));
}

#[test]
fn devices_crashes_flaky_cases_and_an_unfinished_run_are_shown() {
    let suite = Suite::new(&[]);
    let case = |name: &str, device: &str, status: &str, message: &str| {
        let id = format!("gone.gtest::{name}");
        json!({"id": id, "file": "gone.gtest", "path": "gone.gtest", "status": status, "message": message, "device": device, "seconds": 0.0, "flaky": name == "b"})
    };
    let cases =
        [case("a", "one", "pass", ""), case("a", "two", "crash", "SIGSEGV"), case("b", "one", "fail", "")];
    let report =
        json!({"version": 1, "complete": false, "devices": ["one", "two"], "seconds": 1.0, "cases": cases});
    suite.write("cut.json", &report.to_string());
    suite.gtest("merge cut.json --report report.html");
    let seen = in_browser(
        &suite,
        "type('crash');
         const seen = { header: texts('header .fail'), crash: texts('#detail h2, #detail pre'), others: texts('.others a') };
         seen.source = texts('#detail > p').at(-1);
         one('.others a').click();
         seen.other = [texts('h2')[0], new URLSearchParams(location.hash.slice(1)).get('device')];
         type('flaky');
         return { ...seen, flaky: texts('#detail > p')[0] };",
    );
    let expected = json!({
        "header": ["Incomplete: not every case has run"],
        "crash": ["crash gone.gtest::a", "SIGSEGV"],
        "others": ["pass on one"],
        "source": "The report does not hold the text of gone.gtest.",
        "other": ["pass gone.gtest::a", "one"],
        "flaky": "one · 0.0 ms · flaky: its runs disagreed",
    });
    assert_eq!(seen, expected);
}

#[test]
fn the_page_stays_small_with_20000_cases_and_a_million_elements() {
    let million = test("million", 1, "expect data[j] = j == 999_999 ? 1 : 0");
    let suite = Suite::new(&[("cases/a.gtest", &format!("buffer data: u32[1_000_000] = 0\n{million}"))]);
    let mut report = suite.run("").report;
    let case = |n| json!({"id": format!("b::case {n}"), "file": "b", "path": "b", "status": "pass", "message": "", "device": "", "seconds": 0.0});
    report["cases"].as_array_mut().unwrap().extend((0..20_000).map(case));
    suite.write("large.json", &report.to_string());
    suite.gtest("merge large.json --report report.html").ends(1, "20000 passed, 1 failed, 0 skipped");
    let seen = in_browser(
        &suite,
        "const seen = { isSmall: all('*').length < 5000, wrong: redCells(one('canvas')).length, at: texts('.inspector td')[0] };
         all('#list')[0].scrollTop = 1e9;
         all('#list')[0].dispatchEvent(new Event('scroll'));
         seen.last = all('.row').at(-1).title;
         type('CASE 12345');
         return { ...seen, found: all('.row').map((row) => row.title) };",
    );
    assert_eq!(
        seen,
        json!({"isSmall": true, "wrong": 1, "at": "data[999999]", "last": "b::case 19999", "found": ["b::case 12345"]})
    );
}

#[test]
fn an_image_is_drawn_in_its_own_shape_as_expected_actual_and_difference() {
    let check = "expect picture[y][x] = [x * 5, y * 8, x == y ? 255 : 0, 255]";
    let setup = "buffer picture: u8[32][48][4]\npicture[y][x] = [x * 5, y * 8, 0, 255]\n";
    let suite = Suite::new(&[("cases/a.gtest", &(setup.to_owned() + &test("a", 1, check)))]);
    suite.run("--report report.html");
    let seen = in_browser(
        &suite,
        "const [expected, actual, difference] = all('canvas');
         press('.grid', 'n');
         return { captions: texts('figcaption'), size: [difference.height, difference.width], wrong: redCells(difference),
           colours: [expected, actual].map((canvas) => pixels(canvas)[2 * 48 + 2]), at: inspected() };",
    );
    let expected = json!({
        "captions": ["expected", "actual", "difference"],
        "size": [32, 48],
        "wrong": (0..32).map(|k| [k, k]).collect::<Vec<_>>(),
        "colours": [[10, 16, 255, 255], [10, 16, 0, 255]],
        "at": "picture[1][1][2]",
    });
    assert_eq!(seen, expected);
}

#[test]
fn a_large_matrix_keeps_its_shape_and_its_one_wrong_element() {
    let check = "expect m = i == 299 * 500 + 499 ? 1.0 : 0.0";
    let suite =
        Suite::new(&[("cases/a.gtest", &format!("buffer m: f32[300][500] = 0\n{}", test("a", 1, check)))]);
    suite.run("--report report.html");
    let steps = "const map = all('canvas')[2]; return [map.height, map.width, redCells(map), inspected()];";
    assert_eq!(in_browser(&suite, steps), json!([100, 125, [[99, 124]], "m[299][499]"]));
}

#[test]
fn a_hazard_shows_both_of_its_lines() {
    let suite = Suite::new(&[("gone.gtest", "one\ntwo\nthree\n")]);
    let line = |role: &str, line: u32, text: &str| json!({"role": role, "file": "gone.gtest", "line": line, "text": text});
    let lines = [line("wave 0 writes it", 1, "one"), line("wave 1 reads it", 3, "three")];
    let hazard = json!({"kind": "race", "summary": "nothing orders them", "element": "out[3]", "lines": lines, "cure": "add a barrier"});
    let case = json!({"id": "gone.gtest::a", "file": "gone.gtest", "path": "gone.gtest", "status": "fail", "message": "", "device": "", "seconds": 0.0, "hazard": hazard});
    let report = json!({"version": 1, "complete": true, "devices": [], "seconds": 1.0, "cases": [case]});
    suite.write("one.json", &report.to_string());
    suite.gtest("merge one.json --report report.html");
    let seen = in_browser(&suite, "return [texts('.hazard h3, .hazard td, .hazard p'), texts('mark')];");
    let shown = [
        "race nothing orders them, at out[3]",
        "wave 0 writes it",
        "one",
        "gone.gtest:1",
        "wave 1 reads it",
        "three",
        "gone.gtest:3",
        "add a barrier",
    ];
    assert_eq!(seen, json!([shown, ["one", "three"]]));
}

#[test]
fn the_scorecard_can_be_searched_names_what_is_untested_and_keeps_its_place() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("a", 1))]);
    let runner = format!("{} runner --device cpu", shlex::try_quote(env!("CARGO_BIN_EXE_gtest")).unwrap());
    suite.gtest(&format!("run --report report.html --runner {}", shlex::try_quote(&runner).unwrap()));
    let seen = in_browser(
        &suite,
        "type('v_mov_b32', '#opcode');
         const found = texts('#cards summary, #cards .opcode');
         type('v_add_f64 untested', '#opcode');
         const untested = texts('#cards .opcode');
         type('v_', '#opcode');
         one('#scorecard').scrollTop = 300;
         one('.opcode.pass').click();
         const visited = [texts('#detail h2'), one('#scorecard').inert];
         await back();
         return [found, untested, visited, one('#scorecard').inert, one('#scorecard').scrollTop, one('#opcode').value];",
    );
    assert_eq!(
        seen,
        json!([["1 right", "v_mov_b32"], ["v_add_f64"], [["pass cases/a.gtest::a"], true], false, 300, "v_"])
    );
}
