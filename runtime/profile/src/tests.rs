use std::thread;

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
    thread::sleep(std::time::Duration::from_millis(2));
    long.stop(0, |recorder| recorder.row(Kind::Build, &Label::named("late")));

    let Profile { totals, spans, .. } = session.read();
    let kernel = totals.iter().find(|total| total.kind == Kind::Kernel).unwrap();
    assert_eq!((totals.len(), &kernel.label), (2, &label));
    assert_eq!((kernel.count, kernel.amount), (2 * SPANS as u64, 6 * SPANS as u64));
    assert!((SPANS / 2..SPANS).contains(&spans.len()));
    assert_eq!(totals[spans.last().unwrap().total].label.name, "late");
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
