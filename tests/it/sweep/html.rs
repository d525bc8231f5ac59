//! The HTML report, in Chromium.

use serde_json::{Value, json};

use super::*;

/// Opens `report.html`, runs `steps` after the page's own script, and gives what they return.
pub fn in_browser(suite: &Suite, steps: &str) -> Value {
    let probe = format!(
        "<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent);
const type = (text) => Object.assign(all('#filter')[0], {{ value: text }}).dispatchEvent(new Event('input'));
document.title = new TextEncoder().encode(JSON.stringify((() => {{ {steps} }})())).join(' ');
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
    ]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium
        .args(["--user-data-dir=profile", "--window-size=1200,800", "--dump-dom"])
        .arg(suite.path("probed.html"));
    let page = String::from_utf8(chromium.output().expect("chromium is installed").stdout).unwrap();
    let title = page.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    let bytes: Vec<u8> =
        title.split(' ').map(|byte| byte.parse().expect("the steps ran to their end")).collect();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn the_page_draws_lanes_by_wave_and_keeps_users_text_as_text() {
    let name = "</script><img src=x onerror=alert(1)><!-- {data}";
    let text = format!(
        "test \"{name}\"\nthreads 48\ngroups 2\nv2 = lane\nshader rdna2\n  v_mov_b32 v1, v2 ; <img src=y>\nend\nexpect v1 = v2 == 50 ? 7 : v2\n"
    );
    let suite = Suite::new(&[("cases/a.gtest", &(passing("good", 1) + &text))]);
    suite.run("--report report.html");
    let seen = in_browser(
        &suite,
        "const seen = {
           title: texts('h2'), images: all('img').length, marked: texts('mark'), waves: texts('.wave > span'),
           widths: all('.wave').map((wave) => wave.children.length - 1),
           wrong: all('.cell').flatMap((cell, lane) => cell.matches('.differs') ? [lane] : []),
           first: texts('.inspector td').slice(0, 4),
         };
         all('.cell')[3].dispatchEvent(new Event('mouseenter'));
         seen.hovered = texts('.inspector td').slice(0, 2);
         all('#statuses .pass')[0].click();
         return { ...seen, passes: texts('h2'), hasSource: texts('.source')[0].includes('<img src=y>') };",
    );
    let expected = json!({
        "title": [format!("fail cases/a.gtest::{name}")],
        "images": 0,
        "marked": ["expect v1 = v2 == 50 ? 7 : v2"],
        "waves": ["group 0 wave 0", "group 0 wave 1", "group 1 wave 0", "group 1 wave 1"],
        "widths": [32, 16, 32, 16],
        "wrong": [50],
        "first": ["lane 50", "v2 = 50", "7 0x00000007", "50 0x00000032"],
        "hovered": ["lane 3", "v2 = 3"],
        "passes": ["pass cases/a.gtest::good"],
        "hasSource": true,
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
        "const seen = { isSmall: all('*').length < 5000, wrong: all('.differs').length, at: texts('.inspector td')[0] };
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
