//! The policy, on a made-up kernel whose versions are their own variants.

use clforge_abi::{KnownArgument, Plan};

use super::*;

const SIZE: u64 = 120;
const ITEMS: f64 = 1e6;

fn tile(columns: u16) -> Tile {
    Tile { lanes: 8, columns, ..Tile::SCALAR }
}

fn built(variant: &Variant) -> Built<Variant> {
    let candidates = if variant.plan == Plan::Best { vec![tile(2), tile(4), tile(8)] } else { Vec::new() };
    let tile = if let Plan::Tile(tile) = variant.plan { tile } else { tile(1) };
    Built { code: variant.clone(), tile, candidates }
}

fn launch(local: u64, argument: u64) -> Workload {
    let facts = Facts {
        small: true,
        disjoint: true,
        local_size: Some([local, 1, 1]),
        global_size: Some([ITEMS as u64, 1, 1]),
        arguments: vec![KnownArgument { index: 0, field: None, bits: argument }],
        ..Facts::default()
    };
    Workload { facts, formats: 0, items: ITEMS, has_few_items: false, minds_groups: true }
}

/// A kernel whose compiler answers before the next launch.
struct Simulation<'b> {
    tiers: Tiers<Variant>,
    budget: &'b Budget,
    /// The seconds of one launch on the cost model's favourite. Four columns take half of that, and eight twice.
    seconds: f64,
    /// How many times as long two columns take.
    with_two: f64,
    compiler_works: bool,
    requests: Vec<Request>,
    profile: Profile,
}

impl<'b> Simulation<'b> {
    fn new(seconds: f64, budget: &'b Budget) -> Self {
        let (tiers, profile) = (Tiers::new(Tier::Tuned, Profile::default()), Profile::default());
        Self { tiers, budget, seconds, with_two: 1.1, compiler_works: true, requests: Vec::new(), profile }
    }

    fn time(&self, code: Option<&Variant>) -> f64 {
        self.seconds
            * match code.map(|variant| variant.plan) {
                None => 10.0,
                Some(Plan::Best | Plan::Interim) => 1.0,
                Some(plan) if plan == Plan::Tile(tile(4)) => 0.5,
                Some(plan) if plan == Plan::Tile(tile(2)) => self.with_two,
                Some(_) => 2.0,
            }
    }

    fn run(&mut self, launch: &Workload) -> Choice<Variant> {
        let choice = self.tiers.choose(launch, |_, variant| Some(built(variant)));
        for variant in choice.code.iter().chain(&choice.candidate) {
            assert!(launch.facts.implies(&variant.facts), "{variant:?} cannot run {:?}", launch.facts);
        }
        if let Some(trial) = self.tiers.next_trial(choice.ticket, launch.items) {
            let code = if trial.side == Side::Candidate { &choice.candidate } else { &choice.code };
            self.tiers.record_trial(choice.ticket, trial, self.time(code.as_ref()), launch.items);
        }
        let seconds = self.time(choice.code.as_ref());
        self.tiers.record(choice.ticket, seconds, launch.items);
        self.budget.earn(seconds);
        let outlook = Outlook { expected: 0.0, size: SIZE, threads: 2, budget: self.budget };
        if let Some(request) = self.tiers.request(choice.ticket, outlook) {
            assert_eq!(self.tiers.request(choice.ticket, outlook), None, "one request at a time");
            let built = self.compiler_works.then(|| built(&request.variant));
            self.tiers.deliver(built, compile_estimate(SIZE), self.budget);
            self.requests.push(request);
        }
        self.profile = self.tiers.take_profile().unwrap_or(self.profile.clone());
        choice
    }

    /// The choice for the last of so many launches.
    fn repeat(&mut self, count: u64, launch: impl Fn(u64) -> Workload) -> Choice<Variant> {
        (0..count).map(|n| self.run(&launch(n))).reduce(|_, last| last).unwrap()
    }
}

#[test]
fn a_kernel_that_takes_no_time_is_compiled_once() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-6, &budget);
    assert_eq!(kernel.repeat(100, |_| launch(64, 1)).tier, Tier::Baseline);
    assert_eq!(kernel.requests, []);
}

#[test]
fn a_first_launch_with_nothing_left_to_start_must_be_as_long_as_a_compilation() {
    let is_fitted = |launches: u32, share: f64, expected: f64| {
        let (mut tiers, budget) = (Tiers::<Variant>::new(Tier::Tuned, Profile::default()), Budget::default());
        let ticket = (0..launches).map(|_| tiers.choose(&launch(64, 1), |_, _| None).ticket).reduce(|_, last| last);
        tiers.record(ticket.unwrap(), share * compile_estimate(SIZE), ITEMS);
        tiers.request(ticket.unwrap(), Outlook { expected, size: SIZE, threads: 2, budget: &budget }).is_some()
    };
    assert!(!is_fitted(1, 0.9, 0.0));
    assert!(is_fitted(1, 1.1, 0.0));
    assert!(is_fitted(1, 0.2, 1e-6));
    assert!(is_fitted(2, 0.2, 0.0));
}

#[test]
fn a_process_in_deep_debt_lets_its_lukewarm_kernels_wait() {
    let launches_until_fitted = |debt: f64| {
        let budget = Budget::default();
        budget.spend(debt);
        let mut kernel = Simulation::new(1.1e-5, &budget);
        (0..1000).position(|_| kernel.run(&launch(64, 1)).tier == Tier::Fitted).unwrap()
    };
    assert_eq!([0.0, 0.1, 1.0].map(launches_until_fitted), [35, 35, 137]);
}

#[test]
fn scalar_code_that_routs_a_vector_tile_meets_no_other() {
    let trials_held = |share: f64| {
        let (mut tiers, launch, budget) =
            (Tiers::new(Tier::Tuned, Profile::default()), launch(64, 1), Budget::default());
        let mut candidates = 0;
        for _ in 0..1000 {
            let ticket = tiers.choose(&launch, |_, _| None).ticket;
            if let Some(trial) = tiers.next_trial(ticket, ITEMS) {
                tiers.record_trial(ticket, trial, if trial.side == Side::Candidate { share } else { 1.0 }, ITEMS);
            }
            tiers.record(ticket, 1.0, ITEMS);
            budget.earn(1.0);
            if let Some(request) =
                tiers.request(ticket, Outlook { expected: 0.0, size: SIZE, threads: 2, budget: &budget })
            {
                let mut made = built(&request.variant);
                if matches!(request.variant.plan, Plan::Tile(_)) {
                    candidates += 1;
                } else {
                    (made.tile, made.candidates) = (Tile::SCALAR, vec![tile(4), tile(2)]);
                }
                tiers.deliver(Some(made), 0.0, &budget);
            }
        }
        candidates
    };
    assert_eq!([1.1, 2.0].map(trials_held), [2, 1]);
}

#[test]
fn a_hot_kernel_ends_on_its_fastest_tile_with_its_steady_facts() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-3, &budget);
    let last = kernel.repeat(5000, |_| launch(64, 1));
    assert_eq!(last.code, Some(Variant { plan: Plan::Tile(tile(4)), facts: launch(64, 1).facts }));
    let tiers: Vec<Tier> = kernel.requests.iter().map(|request| request.tier).collect();
    assert_eq!(tiers, [Tier::Fitted, Tier::Tuned, Tier::Tuned, Tier::Tuned, Tier::Tuned]);
}

#[test]
fn rows_get_no_longer_once_a_longer_one_has_clearly_lost() {
    let budget = Budget::default();
    let mut kernel = Simulation { with_two: 1.3, ..Simulation::new(1e-3, &budget) };
    kernel.repeat(5000, |_| launch(64, 1));
    let plans: Vec<Plan> = kernel.requests.iter().map(|request| request.variant.plan).collect();
    assert_eq!(plans, [Plan::Interim, Plan::Best, Plan::Tile(tile(2))]);
}

#[test]
fn a_tile_that_has_lost_is_not_tried_again_with_more_facts() {
    let budget = Budget::default();
    let mut kernel = Simulation { with_two: 1.3, ..Simulation::new(1e-3, &budget) };
    kernel.repeat(1000, |n| launch(64, n));
    assert_eq!(kernel.repeat(5000, |_| launch(64, 7)).code.unwrap().facts, launch(64, 7).facts);
    assert_eq!(kernel.requests.iter().filter(|request| request.variant.plan == Plan::Tile(tile(2))).count(), 1);
}

/// A pass of a merge sort. Each has half the work-items of the one before, and takes as long.
fn pass(number: u64) -> Workload {
    let items = 1 << (16 - number % 17);
    let facts = Facts { local_size: None, global_size: Some([items, 1, 1]), ..launch(64, number % 17).facts };
    Workload { facts, formats: 0, items: items as f64, has_few_items: items <= 64, minds_groups: true }
}

#[test]
fn launches_of_many_sizes_get_fair_trials_and_those_that_cannot_fill_a_vector_get_scalar_code() {
    for first in 0..17 {
        let budget = Budget::default();
        let mut kernel = Simulation::new(1e-3, &budget);
        kernel.repeat(5000, |n| pass(first + n));
        let plans = [0, 16].map(|number| kernel.run(&pass(number)).code.unwrap().plan);
        assert_eq!(plans, [Plan::Tile(tile(4)), Plan::Tile(Tile::SCALAR)]);
    }
}

#[test]
fn a_launch_that_breaks_a_fact_steps_down_and_leaves_the_version_to_others() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-3, &budget);
    kernel.repeat(500, |_| launch(64, 1));
    let tiers = [launch(64, 2), launch(32, 1), launch(64, 1)].map(|launch| kernel.run(&launch).tier);
    assert_eq!(tiers, [Tier::Fitted, Tier::Baseline, Tier::Tuned]);
}

#[test]
fn an_argument_that_settles_becomes_a_constant_after_all() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-3, &budget);
    let varying = kernel.repeat(500, |n| launch(64, n));
    assert_eq!((varying.tier, varying.code.unwrap().facts.arguments), (Tier::Tuned, Vec::new()));
    assert_eq!(kernel.repeat(2000, |_| launch(64, 7)).code.unwrap().facts, launch(64, 7).facts);
}

#[test]
fn compilations_grow_with_the_logarithm_of_the_time_whatever_the_launches_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let (budget, periods) = (Budget::default(), [(); 2].map(|()| 1 << random.u32(0..12)));
        let mut kernel = Simulation::new(1e-2, &budget);
        kernel.repeat(4000, |n| launch(16 << (n / periods[0] % 3), n / periods[1]));
        // Two fitted versions, and a tuned one with its three candidates each time that the hotness has quadrupled.
        let most = 2 + 4 * (1 + (40.0 / compile_estimate(SIZE)).log(BACK_OFF) as usize);
        assert!(kernel.requests.len() <= most, "{periods:?}: {} requests", kernel.requests.len());
    }
}

#[test]
fn a_compiler_that_fails_is_asked_less_and_less_often_and_is_used_once_it_works() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-3, &budget);
    kernel.compiler_works = false;
    assert_eq!(kernel.repeat(1000, |_| launch(64, 1)).tier, Tier::Baseline);
    assert!((3..=7).contains(&kernel.requests.len()), "{}", kernel.requests.len());
    kernel.compiler_works = true;
    assert_eq!(kernel.repeat(4000, |_| launch(64, 1)).tier, Tier::Tuned);
}

#[test]
fn many_hot_kernels_share_one_budget() {
    let budget = Budget::default();
    let mut kernels: Vec<Simulation> = (0..40).map(|_| Simulation::new(1e-3, &budget)).collect();
    let (mut running, reserve) = (0.0, budget.left());
    for _ in 0..200 {
        for kernel in &mut kernels {
            let choice = kernel.run(&launch(64, 1));
            running += kernel.time(choice.code.as_ref());
        }
    }
    let requests = || kernels.iter().flat_map(|kernel| &kernel.requests);
    assert_eq!(requests().filter(|request| request.tier == Tier::Fitted).count(), 40);
    // Each kernel has earned several, were it alone. The last may overdraw the budget.
    let compiling = (requests().count() - 1) as f64 * compile_estimate(SIZE);
    assert!(requests().count() > 40 && compiling <= reserve + running / 4.0, "{compiling} s for {running} s");
}

#[test]
fn a_second_run_starts_where_the_first_ended() {
    for launches in [2, 40, 70, 5000] {
        let budget = Budget::default();
        let (mut first, mut second) = (Simulation::new(1e-3, &budget), Simulation::new(1e-3, &budget));
        first.repeat(launches, |_| launch(64, 1));
        second.tiers = Tiers::new(Tier::Tuned, first.profile.clone());
        let reached = first.tiers.choose(&launch(64, 1), |_, _| None).code;
        assert!(reached.is_some() && second.run(&launch(64, 1)).code == reached);
        assert_eq!(second.repeat(500, |_| launch(64, 1)).code.unwrap().plan, Plan::Tile(tile(4)));
        assert!(first.requests.len() + second.requests.len() <= 6, "only a candidate on trial is asked for twice");
    }
}

#[test]
fn a_profile_gives_nothing_above_the_ceiling_or_gone_from_the_cache() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-3, &budget);
    kernel.repeat(500, |_| launch(64, 1));
    let tiers = |ceiling| Tiers::new(ceiling, kernel.profile.clone());
    assert_eq!(tiers(Tier::Fitted).choose(&launch(64, 1), |_, variant| Some(built(variant))).tier, Tier::Fitted);
    assert_eq!(tiers(Tier::Tuned).choose(&launch(64, 1), |_, _| None).tier, Tier::Baseline);
}

#[test]
fn a_binarys_scalar_code_is_for_few_work_items_alone() {
    let shipped = [Plan::Best, Plan::Tile(Tile::SCALAR)].map(|plan| Variant { plan, facts: Facts::default() });
    let mut tiers = Tiers::new(Tier::Tuned, Profile::default()).with_shipped(shipped.to_vec());
    for (items, expected) in [(ITEMS, &shipped[0]), (8.0, &shipped[1])] {
        let choice = tiers.choose(&Workload { items, has_few_items: items < ITEMS, ..launch(1, 0) }, |_, variant| {
            Some(built(variant))
        });
        assert_eq!(choice.code.as_ref(), Some(expected));
    }
}

#[test]
fn a_version_with_more_facts_keeps_the_tile_that_has_won() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(0.01, &budget);
    (0..400).for_each(|n| drop(kernel.run(&launch(64, n))));
    let later: Vec<Variant> = (0..4000).filter_map(|_| kernel.run(&launch(64, 7)).code).collect();
    assert!(later.iter().all(|variant| variant.plan == Plan::Tile(tile(4))));
    assert_eq!(later.last().unwrap().facts.arguments.len(), 1);
}

#[test]
fn a_kernel_that_ignores_its_groups_is_fitted_once_for_every_local_size() {
    let budget = Budget::default();
    let mut kernel = Simulation::new(1e-3, &budget);
    let tiers = [64, 64, 7, 256].map(|local| kernel.run(&Workload { minds_groups: false, ..launch(local, 0) }).tier);
    assert_eq!(tiers[2..], [Tier::Fitted; 2]);
    assert_eq!(kernel.requests.iter().filter(|request| request.tier == Tier::Fitted).count(), 1);
}
