//! `clforge profile`.

use std::collections::HashSet;
use std::fs;

use serde_json::Value;

use crate::Folder;

const SCATTERS: &str = "kernel void größe(global int *out, int n) {
    uint i = get_global_id(0), x = i;
    for (int round = 0; round < 30 * n; round++) x = x * x + round;
    atomic_xchg(out + x % get_global_size(0), n);
}";

fn events(folder: &Folder, name: &str) -> Vec<Value> {
    let timeline: Value = serde_json::from_slice(&fs::read(folder.path(name)).unwrap()).unwrap();
    timeline["traceEvents"].as_array().unwrap().clone()
}

/// The words of the row that starts with `name`, after that.
fn row<'t>(text: &'t str, name: &str) -> Vec<&'t str> {
    let row = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix("  "));
    row.unwrap_or_else(|| panic!("no row for {name} in:\n{text}")).split_whitespace().collect()
}

#[test]
fn the_tables_count_all_work_and_name_the_slow_lines() {
    let folder = Folder::new(SCATTERS);
    let parts = ["out: ", "kernel größe: width ", "<source>:4: one lane at a time", "clforge-timeline.json."];
    let text = folder.shell("$CLFORGE profile -- $PROGRAM '' 1000000 64 20 k.cl").expect(0, &parts).text;
    for (name, count, amount) in
        [("größe", "20", "20000000"), ("read buffer", "1", "4000000"), ("copy at creation", "1", "4000000")]
    {
        let row = row(&text, name);
        assert_eq!((row[0], row[row.len() - 1]), (count, amount), "{text}");
    }
    assert_eq!(row(&text, "build program")[0], "1");

    let events = events(&folder, "clforge-timeline.json");
    let launches: Vec<&Value> = events.iter().filter(|event| event["name"] == "größe").collect();
    assert_eq!(launches.len(), 20);
    let number = |event: &Value, key: &str| event[key].as_f64().unwrap();
    assert!(launches.windows(2).all(|pair| number(pair[0], "ts") + number(pair[0], "dur") <= number(pair[1], "ts")));
    assert!(launches.iter().all(|launch| launch["ph"] == "X" && launch["args"]["work-items"] == 1_000_000));
}

#[test]
fn a_program_that_forks_and_is_killed_loses_nothing() {
    let folder = Folder::new(SCATTERS);
    let run = folder.shell("HOST=fork,crash $CLFORGE profile --timeline t.json $PROGRAM '' 4 4 500 k.cl");
    assert_eq!(row(&run.expect(137, &["was ended by SIGKILL"]).text, "größe")[0], "1000");
    let launches = events(&folder, "t.json").into_iter().filter(|event| event["cat"] == "kernel");
    assert_eq!(launches.map(|launch| launch["pid"].as_u64().unwrap()).collect::<HashSet<_>>().len(), 2);
}

#[test]
fn a_run_with_nothing_to_show_touches_no_timeline() {
    let folder = Folder::new("");
    folder.write("old.json", "earlier");
    folder.shell("$CLFORGE profile --timeline old.json no-such-program").expect(1, &["cannot run `no-such-program`"]);
    folder.shell("$CLFORGE profile sh -c 'exit 7'").expect(7, &["gave the device no work"]);
    folder.shell("$CLFORGE profile --timeline no/such.json touch ran").expect(1, &["cannot write no/such.json"]);
    assert_eq!(folder.shell("ls; cat old.json").text, "k.cl\nold.json\nearlier");
}
