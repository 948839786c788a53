use std::thread;
use std::time::Duration;

use super::recorder::{ALL_TIMED, STRIDE};
use super::sheet::{ROWS, SPANS};
use super::*;

fn session() -> (Session, Recorder) {
    let session = Session::new().unwrap();
    let recorder = Recorder::open(&session.path()).unwrap();
    (session, recorder)
}

#[test]
fn totals_stay_exact_when_the_timeline_is_full() {
    let (session, recorder) = session();
    let label = Label { name: "größe".into(), version: "v".into(), report: "a\n\"b\"\n".into() };
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let row = recorder.row(Kind::Kernel, &label);
                (0..SPANS).for_each(|_| recorder.start().stop(3, |_| row));
            });
        }
    });
    let long = recorder.start();
    thread::sleep(Duration::from_millis(2));
    long.stop(0, |recorder| recorder.row(Kind::Build, &Label::named("late")));

    let Profile { totals, spans, .. } = session.read();
    let kernel = totals.iter().find(|total| total.kind == Kind::Kernel).unwrap();
    assert_eq!((totals.len(), &kernel.label), (2, &label));
    assert_eq!((kernel.count, kernel.amount), (2 * SPANS as u64, 6 * SPANS as u64));
    assert!((SPANS / 2..SPANS).contains(&spans.len()));
    assert_eq!(totals[spans.last().unwrap().total].label.name, "late");
}

#[test]
fn brief_work_is_counted_exactly_and_timed_by_samples() {
    let (session, recorder) = session();
    let (row, count) = (recorder.row(Kind::Kernel, &Label::named("k")), ALL_TIMED + 10 * STRIDE);
    (0..count).for_each(|_| recorder.start_brief(row).stop(3, |_| row));
    let Profile { totals, spans, .. } = session.read();
    assert_eq!((totals[0].count, totals[0].amount, spans.len() as u64), (count, 3 * count, ALL_TIMED + 10));
    let weight = |n: u64, span: &Span| if n < ALL_TIMED || span.time.as_nanos() > 250_000 { 1 } else { STRIDE as u32 };
    assert_eq!(totals[0].time, (0..).zip(&spans).map(|(n, span)| span.time * weight(n, span)).sum());

    // One that is no sample is timed after all if it has run long, and counts once.
    recorder.start_brief(row).after_running(Duration::from_micros(5)).stop(3, |_| row);
    recorder.start_brief(row).after_running(Duration::from_millis(5)).stop(3, |_| row);
    let later = session.read();
    let [long] = &later.spans[spans.len()..] else { panic!("{:?}", &later.spans[spans.len()..]) };
    assert!(long.time >= Duration::from_millis(5) && later.totals[0].time == totals[0].time + long.time);
}

#[test]
fn labels_without_room_are_counted_together() {
    let (session, recorder) = session();
    for n in 0..ROWS + 100 {
        recorder.start().stop(1, |recorder| recorder.row(Kind::Transfer, &Label::named(n.to_string())));
    }
    let totals = session.read().totals;
    assert_eq!(totals.iter().map(|total| total.count).sum::<u64>(), ROWS as u64 + 100);
    assert!(totals[0].label.name == "(others)" && totals[0].kind == Kind::Transfer && totals[0].count >= 100);
}

#[test]
fn a_path_that_names_something_else_is_refused() {
    assert!(Recorder::open("/dev/null".as_ref()).is_err());
}
