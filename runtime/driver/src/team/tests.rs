//! The team on real threads. `tests/team_model.rs` tries every interleaving of small cases.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, Mutex};
use std::thread;

use super::Team;
use super::board::PATIENCE;

fn assert_covers(team: &Team, units: u64, grain: u64) {
    let pieces = Mutex::new(Vec::new());
    team.for_each(units, grain, &|piece| pieces.lock().unwrap().push(piece));
    let mut pieces = pieces.into_inner().unwrap();
    pieces.sort_by_key(|piece| piece.start);
    let end = pieces.iter().fold(0, |next, piece| {
        assert!(piece.start == next && piece.end > next && next % grain.max(1) == 0, "{piece:?} of {units}/{grain}");
        piece.end
    });
    assert_eq!(end, units);
}

#[test]
fn every_unit_is_run_once() {
    for size in [1, 2, 7] {
        let team = Team::new(size);
        for units in [0, 1, 2, 3, 64, 1009, 1 << 40, u64::MAX] {
            for grain in [0, 1, 3, 64, 5000] {
                assert_covers(&team, units, grain);
            }
        }
    }
}

#[test]
fn leaders_can_share_a_team() {
    let team = Team::new(3);
    thread::scope(|scope| {
        for leader in 0..4 {
            let team = &team;
            scope.spawn(move || (0..300).for_each(|units| assert_covers(team, units + leader, 1)));
        }
    });
}

#[test]
fn all_members_take_part_even_after_sleeping() {
    let team = Team::new(128);
    for _ in 0..2 {
        let all = Barrier::new(128);
        let threads = Mutex::new(std::collections::HashSet::new());
        team.for_each(128, 1, &|_| {
            threads.lock().unwrap().insert(thread::current().id());
            all.wait();
        });
        assert_eq!(threads.into_inner().unwrap().len(), 128);
        thread::sleep(PATIENCE * 50);
    }
}

#[test]
fn a_stuck_member_loses_the_rest_of_its_share() {
    let done = AtomicU64::new(0);
    Team::new(2).for_each(32, 1, &|piece| {
        // Ends only if the other member runs all 31 other units.
        while piece.start == 0 && done.load(Relaxed) < 31 {
            thread::yield_now();
        }
        done.fetch_add(piece.end - piece.start, Relaxed);
    });
    assert_eq!(done.into_inner(), 32);
}

#[test]
fn a_workers_panic_reaches_the_leader_and_spares_the_team() {
    let (team, both) = (Team::new(2), Barrier::new(2));
    let body = |piece: Range<u64>| {
        both.wait();
        assert_eq!(piece.start, 0);
    };
    assert!(panic::catch_unwind(AssertUnwindSafe(|| team.for_each(2, 1, &body))).is_err());
    assert_covers(&team, 100, 1);
}

#[test]
fn units_that_wait_for_one_another_run_side_by_side_whatever_other_leaders_do() {
    const SIZE: usize = 4;
    // No unit of any of the three jobs ends until all have begun.
    let (team, all) = (Team::new(SIZE), Barrier::new(3 * SIZE));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..20).for_each(|_| team.in_order(SIZE as u64, &|_| _ = all.wait())));
        }
    });
}

#[test]
fn a_unit_may_wait_for_all_before_it() {
    for size in [1, 2, 7] {
        let (team, done) = (Team::new(size), AtomicU64::new(0));
        team.in_order(50, &|unit| {
            while done.load(Relaxed) != unit.start {
                thread::yield_now();
            }
            done.store(unit.end, Relaxed);
        });
        assert_eq!(done.into_inner(), 50);
    }
}
