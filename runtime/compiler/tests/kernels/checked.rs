use clforge_compiler::Isa;
use clforge_compiler::abi::{Plan, Tile, Variant, Walk};
use clforge_compiler::launch::{Allocation, Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Options, Program, Source, Stage};

const ITEMS: usize = 64;
const GROUP: usize = 32;
const UNTOUCHED: i32 = 7;

/// The body starts on line 3. `a`, `b` and `fixed` are neighbours in one allocation, as sub-buffers are.
const PRELUDE: &str = "typedef struct { char c; int n; } Padded; int get(const int *p, int n) { return p[n]; }
kernel void k(global int *a, global int *b, global int *fixed, global int *null, local int *scratch, global int *svm) {
int i = get_global_id(0), l = get_local_id(0);";

/// Width 1, each narrower vector that a CPU has, and two full ones at a time.
fn plans() -> Vec<Plan> {
    let tile =
        |lanes, columns| Plan::Tile(Tile { walk: Walk::Along(0), lanes, columns, rows: 1, speculate: columns > 1 });
    let full = Isa::host().target().lanes();
    [1, 4, 8].into_iter().filter(|&lanes| lanes < full).map(|lanes| tile(lanes, 1)).chain([tile(full, 2)]).collect()
}

/// The report at each width, and the memory that the last leaves. `svm` points to the middle of its allocation.
fn reports(body: &str, plans: &[Plan]) -> (Vec<String>, Vec<i32>) {
    let options = Options::parse("-cl-std=CL3.0 -w -clforge-check", Stage::Build).unwrap();
    let program = Program::build(Source::Text(format!("{PRELUDE} {body} }}").as_bytes()), &options).unwrap();
    let kernel = program.kernel("k").unwrap();
    let range =
        NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS as u64, 1, 1], local: Some([GROUP as u64, 1, 1]) };
    let mut memory = Vec::new();
    let run = |&plan: &Plan| {
        // `u128`s for the alignment of an `int4`.
        let mut storage = vec![u128::from_ne_bytes(bytemuck::cast([UNTOUCHED; 4])); 6 * ITEMS / 4];
        let start = storage.as_mut_ptr().cast::<u8>();
        let buffer = |n: usize, writable| Argument::Memory {
            address: start.wrapping_add(n * ITEMS * 4),
            size: ITEMS * 4,
            writable,
            allocation: Allocation { start: start.addr() + n * ITEMS * 4, size: ITEMS * 4 },
        };
        let null = Argument::buffer(std::ptr::null_mut(), 0);
        let arguments =
            [buffer(0, true), buffer(1, true), buffer(2, false), null, Argument::Local(GROUP * 4), buffer(4, true)];
        let launch = Launch::new(&kernel, &range, arguments)
            .with_shared_memory(|| vec![(start.addr() + 3 * ITEMS * 4, 2 * ITEMS * 4, true)]);
        let variant = Variant { plan, facts: launch.facts() };
        // SAFETY: checked code keeps within the arguments, which are alive.
        let result = unsafe { launch.run_code(&kernel.code(&variant).unwrap(), &ThisThread) };
        memory = bytemuck::cast_slice(&storage).to_vec();
        result.err().map(|error| error.message).unwrap_or_default()
    };
    (plans.iter().map(run).collect(), memory)
}

/// `{{right|wrong}}` marks where a correct kernel and a faulty one differ.
fn holds(cases: &[(&str, &str)]) {
    let version = |text: &str, wrong: bool| {
        let (before, rest) = text.split_once("{{").unwrap();
        let ((right, other), after) =
            rest.split_once("}}").map(|(both, after)| (both.split_once('|').unwrap(), after)).unwrap();
        format!("{before}{}{after}", if wrong { other } else { right })
    };
    for (text, expected) in cases {
        for report in reports(&version(text, false), &plans()).0 {
            assert_eq!(report, "", "{text}");
        }
        for report in reports(&version(text, true), &plans()).0 {
            assert!(report.contains(expected), "{text}: {report}");
        }
    }
}

#[test]
fn a_report_names_each_line_once_and_the_access_does_not_happen() {
    let (reports, memory) = reports("\na[i + 2] = i;\nb[i] = fixed[i - 1] + 1;", &plans());
    for report in reports {
        let lines: Vec<&str> = report.lines().map(|line| line.split_once(':').unwrap().1).collect();
        let expected = [
            "4: in kernel `k`, work-item (62) writes 4 bytes at offset 256 of argument `a` (256 bytes): out of bounds",
            "5: in kernel `k`, work-item (0) reads 4 bytes at offset -4 of argument `fixed` (256 bytes): out of bounds",
        ];
        assert_eq!(lines, expected);
    }
    assert_eq!(memory[ITEMS - 1..][..3], [61, 1, UNTOUCHED + 1]);
}

#[test]
fn accesses_outside_each_kind_of_object_are_found() {
    holds(&[
        (
            "int own[5] = {i, 2, 3}; a[i] = get(own, i % {{5|6}});",
            "offset 20 of private variable `own` (20 bytes): out of",
        ),
        ("int own[2], n = {{1|2}}; own[n] = i; a[i] = own[1];", "writes 4 bytes at offset 8 of private variable `own`"),
        ("constant short table[] = {1, 2, 3}; a[i] = table[i % {{3|4}}];", "offset 6 of constant variable `table`"),
        ("local int tile[32]; tile[l{{| + 1}}] = i;", "offset 128 of local variable `tile`"),
        ("scratch[l{{| - 1}}] = i;", "offset -4 of argument `scratch`"),
        ("a[i] = svm[i - {{64|65}}];", "offset -4 of argument `svm` (512 bytes)"),
    ]);
}

#[test]
fn pointers_are_followed_through_choices_memory_and_built_ins() {
    holds(&[
        (
            "global int *p = i & 1 ? a : b; for (int n = 0; n < fixed[0]; n++) p++; p[i - {{7|6}}] = 1;",
            "offset 256 of argument `a`",
        ),
        (
            "int own[3] = {0}; int *all[2] = {own, svm}; a[i] = all[i & 1][{{2|3}}];",
            "offset 12 of private variable `own`",
        ),
        ("global int *all[2] = {b, svm}; a[i] = all[i & 1][{{63|64}}];", "offset 512 of argument `svm`"),
        ("a[i] = vload3(0, b + i % {{62|63}}).z;", "out of bounds"),
        ("atomic_inc(a + i{{|+ 1}});", "writes 4 bytes at offset 256 of argument `a`"),
        (
            "event_t e = async_work_group_copy(scratch, b, {{32|33}}, 0); wait_group_events(1, &e);",
            "writes 132 bytes at offset 0",
        ),
    ]);
}

#[test]
fn null_misaligned_and_read_only_accesses_are_found() {
    holds(&[
        ("if ({{null|i}}) a[i] = null[i];", "argument `null`, which is a null pointer"),
        (
            "global int *p = i > {{63|62}} ? 0 : a; p[i] = 1;",
            "work-item (63) writes 4 bytes at offset 252 of a null pointer",
        ),
        (
            "if (i == 5) *(global int4 *)(a + {{4|2}}) = 1;",
            "16 bytes at offset 8 of argument `a` (256 bytes): misaligned",
        ),
        (
            "struct {{__attribute__((packed))|}} P { int n; }; a[i] = ((global struct P *)((global char *)b + i))->n;",
            "misaligned",
        ),
        ("{{b|fixed}}[i] = 1;", "argument `fixed` (256 bytes): the memory is read-only"),
    ]);
}

#[test]
fn a_search_that_runs_off_the_end_stops() {
    let (reports, _) = reports("int n = i; while (b[n] != 5) n++; a[i] = n;", &[Plan::Best]);
    assert!(reports[0].contains("out of bounds"), "{reports:?}");
}

#[test]
fn barriers_that_only_some_reach_are_found() {
    holds(&[
        ("if (i < {{32|33}} * b[i] / 7) barrier(CLK_LOCAL_MEM_FENCE);", "only part of its work-group"),
        (
            "for (int n = 0; n < b[i]{{| + (l == 31)}}; n++) barrier(CLK_LOCAL_MEM_FENCE);",
            "only part of its work-group",
        ),
        ("if (i {{/ 32|% 2}}) { a[i] = 1; barrier(1); } else { barrier(1); b[i] = 2; }", "only part of its work-group"),
    ]);
}

#[test]
fn races_on_local_memory_are_found() {
    holds(&[
        ("scratch[l] = i; {{barrier(1);|}} a[i] = scratch[l ^ 1];", "data race"),
        (
            "scratch[l] = i; barrier(1); a[i] = scratch[0]; {{barrier(1);|}} if (l == 0 && b[i]) scratch[0] = 1;",
            "data race",
        ),
        (
            "local int flag; if (l < 2) flag = {{1|l}}; barrier(1); a[i] = flag;",
            "local variable `flag` (4 bytes): data race",
        ),
        ("scratch[l] = 0; barrier(1); {{atomic_inc(scratch + l / 4)|scratch[l / 4]++}};", "data race"),
        (
            "scratch[l] = 0; barrier(1); atomic_inc(scratch); {{barrier(1);|}} if (l == 31) a[i] = *scratch;",
            "data race",
        ),
        ("local char bytes[32]; ((i & 32) ? bytes : (local char *)scratch)[l{{| / 2}}] = l;", "data race"),
    ]);
}

#[test]
fn reads_of_unwritten_local_memory_are_found() {
    holds(&[
        (
            "if (i {{< 64|!= 40}}) scratch[l] = 1; barrier(1); a[i] = scratch[31 - l];",
            "work-item (55) reads 4 bytes at offset 32",
        ),
        (
            "local Padded p[32]; p[l].c = 1; p[l].n = 2; barrier(1); Padded q = p[0]; a[i] = q.n + ((local char *)p)[{{0|1}}];",
            "uninitialised",
        ),
    ]);
}

#[test]
fn division_by_zero_is_found() {
    holds(&[
        ("a[i] = 100 / (i - {{64|63}});", "work-item (63) divides an integer by zero"),
        ("int2 by = (int2)(1, {{1|0}}); a[i] = ((int2)5 % by).y;", "divides an integer by zero"),
    ]);
}
