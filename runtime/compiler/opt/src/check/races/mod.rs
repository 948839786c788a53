//! Finds races on local and global memory, and reads of local memory that nothing wrote.
//!
//! An object is cut into cells as small as its smallest access. Each access looks at the [stamps](stamp) that
//! conflicting ones have left on its cells, and leaves its own. It races with a stamp of another work-item that neither a
//! barrier nor [atomics](ordering) order before it. Global memory has no stamps where no race is possible, as in
//! an object that is only read. The kernel makes and clears those of local memory, and the launch provides the others.

mod fences;
mod ordering;
mod plan;
mod stamp;
mod watch;

use clforge_abi::Facts;
use clforge_abi::check::{LOCAL_PADDING, LOCAL_STAMP_BYTES, Numbering, Role, Watched};
use clforge_ir::alias::Origin;
use clforge_ir::{Binary, Builder, Compare, Function, Location, Map, Op, Space, SubGroup, Type, Value, Variable};

pub use self::fences::note_barrier_flags;
use self::fences::{Fences, SHARED, number_of};
use self::ordering::Ordering;
use self::plan::{Class, Plan};
use self::stamp::{ACCESS_BITS, Format, LAST_PHASE};
use self::watch::{Duty, Watcher, cell_number};
use super::extent::{Extent, Visit};
use super::objects::Objects;
use super::place_in_group;
use super::sites::{Sites, place};

pub struct Races {
    /// Each object that may have stamps, with its address space.
    classes: Map<Value, (Space, Class)>,
    /// By a step's first access, and whether it is the side that writes.
    duties: Map<(Value, bool), Vec<Duty>>,
    fences: Fences,
    /// Count the barriers that order each of the [`SHARED`] spaces.
    phases: [Variable; 2],
}

impl Races {
    pub fn plan(
        f: &mut Function,
        objects: &Objects,
        sites: &mut Sites<'_>,
        facts: &Facts,
        sub_group_size: u16,
    ) -> Self {
        let (fences, phases) = (Fences::take(f, sites), SHARED.map(|_| f.add_variable(Type::I32)));
        let mut races = Self { classes: Map::default(), duties: Map::default(), fences, phases };
        let (f, ordering) = (&*f, Ordering::new(f, objects));
        // A sub-group's barrier can order accesses, and stamps cannot tell when it does.
        let has_sub_group_barrier = f.contains(|op| *op == Op::SubGroup(SubGroup::Barrier));
        let ignored_bits = if has_sub_group_barrier { i64::from(sub_group_size) - 1 } else { 0 };
        let has_barrier = has_sub_group_barrier || f.insts().any(|inst| races.fences.orders(f, inst, Space::Global));
        let global = if has_barrier { Numbering::ByGroups } else { Numbering::InRange };
        let mut numbers: Map<(Location, Role), i64> = Map::default();
        // Local memory comes first, since its stamps have less room for the numbers.
        for numbering in [Numbering::InGroup].into_iter().chain(facts.checks.races.then_some(global)) {
            let mut format = Format { numbering, access_bits: ACCESS_BITS, ignored_bits };
            let space = format.space();
            let plan = Plan::new(f, objects, &ordering, &races.fences, space, facts);
            for side in plan.sides.iter().filter(|side| side.leaves_stamp(space)) {
                let (location, accesses) = (f[side.inst].location, &mut sites.checks.accesses);
                if !numbers.contains_key(&(location, side.role)) && 2 * (accesses.len() + 1) < 1 << ACCESS_BITS {
                    accesses.push((place(sites.files, location), side.role));
                    numbers.insert((location, side.role), accesses.len() as i64);
                }
            }
            if space == Space::Local {
                format.access_bits = (2 * numbers.len() + 1).ilog2() + 1;
            }
            for side in &plan.sides {
                let class = plan.class(f, side.object).expect("the side touches it");
                let number = numbers.get(&(f[side.inst].location, side.role)).copied().unwrap_or(0);
                let duty = Duty {
                    format,
                    class,
                    role: side.role,
                    rivals: side.company.against(side.role),
                    leaves_stamp: side.leaves_stamp(space),
                    access: 2 * number + i64::from(ordering.may_release(side.inst)),
                    may_have_acquired: ordering.may_have_acquired(side.inst),
                };
                if space == Space::Local || !duty.rivals.is_empty() {
                    races.duties.entry((side.inst, side.touch.writes)).or_default().push(duty);
                }
            }
            races
                .classes
                .extend(plan.roots.iter().filter_map(|&root| Some((root, (space, plan.class(f, Some(root))?)))));
            if space == Space::Global {
                sites.checks.watched = watched(f, objects, &plan);
            }
        }
        races
    }

    /// Gives an object's extent its stamps. Those of local memory are cleared, and so are its marks if it `has_marks`.
    pub fn attach(&self, b: &mut Builder<'_>, root: Value, extent: &mut Extent, listed: Extent, has_marks: bool) {
        let Some(&(space, class)) = self.classes.get(&root) else { return };
        if space == Space::Global {
            (extent.is_watched, extent.planes) = (listed.is_watched, listed.planes);
            return;
        }
        let padded = round_up(b, extent.readable, LOCAL_PADDING);
        let cells = cell_number(b, padded, class.cell_bytes);
        let plane_bytes = b.with(Binary::Mul, cells, LOCAL_STAMP_BYTES as i64);
        let stamp_bytes = b.with(Binary::Mul, plane_bytes, class.stamped.planes().count() as i64);
        let bytes = if has_marks { b.binary(Binary::Add, stamp_bytes, padded) } else { stamp_bytes };
        let shadow = match b.f.constant(padded).and(b.f.constant(bytes)) {
            Some(bytes) => b.alloca(Space::Local, bytes, LOCAL_PADDING),
            None => b.index(root, padded, 1),
        };
        for (n, plane) in class.stamped.planes().enumerate() {
            let before = b.with(Binary::Mul, cells, n as i64);
            extent.planes[plane] = b.index(shadow, before, LOCAL_STAMP_BYTES as i64);
        }
        extent.is_watched = b.boolean(true);
        if has_marks {
            (extent.has_marks, extent.marks) = (extent.is_watched, b.index(shadow, stamp_bytes, 1));
        }
        clear(b, shadow, bytes);
    }

    pub fn start(&self, b: &mut Builder<'_>) {
        let first = b.int(Type::I32, 1);
        self.phases.iter().for_each(|&phase| b.set(phase, first));
        if self.classes.values().any(|&(space, _)| space == Space::Local) {
            b.push(Op::Barrier, Type::VOID, &[]);
        }
    }

    pub fn pass_barrier(&self, b: &mut Builder<'_>, barrier: Value) {
        for (space, phase) in SHARED.into_iter().zip(self.phases) {
            if self.fences.orders(b.f, barrier, space) {
                let before = b.get(phase);
                let capped = b.with(Binary::UMin, before, LAST_PHASE);
                let after = b.with(Binary::Add, capped, 1);
                b.set(phase, after);
            }
        }
    }

    /// Tests and stamps the cells that the accesses are about to touch.
    pub fn before(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, accesses: &[Value], visits: &[Visit]) {
        self.watch(b, sites, accesses, visits, |_| true, |watcher, b| watcher.before(b));
    }

    /// Tests what can be seen only once they have been made.
    pub fn after(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, accesses: &[Value], visits: &[Visit]) {
        self.watch(b, sites, accesses, visits, |duty| duty.role == Role::Write, |watcher, b| watcher.after(b));
    }

    fn watch(
        &self,
        b: &mut Builder<'_>,
        sites: &mut Sites<'_>,
        accesses: &[Value],
        visits: &[Visit],
        is_due: fn(&&Duty) -> bool,
        task: fn(&mut Watcher<'_, '_>, &mut Builder<'_>),
    ) {
        for &visit in visits {
            for &duty in self.duties.get(&(accesses[0], visit.touch.writes)).into_iter().flatten().filter(is_due) {
                let is_there = visit.extent.lies_in(b, visit.touch, duty.format.space());
                let has_stamps = b.binary(Binary::And, is_there, visit.extent.is_watched);
                b.if_then(has_stamps, |b| {
                    let phase = b.get(self.phases[number_of(duty.format.space())]);
                    let own = duty.format.own(b, duty.access, phase);
                    task(&mut Watcher { sites, accesses, visit, duty, own }, b);
                });
            }
        }
    }
}

/// What the launch is to know of the objects in global memory.
fn watched(f: &Function, objects: &Objects, plan: &Plan) -> Vec<Watched> {
    let origins = f.origins();
    let reaches_others = plan.sides.iter().any(|side| origins[side.touch.address] == Origin::Unknown);
    let describe = |root: Option<Value>| {
        let Class { cell_bytes, stamped } = plan.class(f, root)?;
        Some(Watched {
            object: root.map(|root| objects.known[&root].number),
            cell_bytes,
            roles: plan.roles(root),
            stamped,
        })
    };
    plan.roots.iter().copied().map(Some).chain(reaches_others.then_some(None)).filter_map(describe).collect()
}

fn round_up(b: &mut Builder<'_>, n: Value, power_of_two: u64) -> Value {
    let raised = b.with(Binary::Add, n, power_of_two as i64 - 1);
    b.with(Binary::And, raised, -(power_of_two as i64))
}

/// Has the work-items of a group clear whole words of local memory between them.
fn clear(b: &mut Builder<'_>, start: Value, bytes: Value) {
    let (words, (item, count)) = (cell_number(b, bytes, 4), place_in_group(b));
    let (end, zero) = (b.resize(words, Type::I32, false), b.bits(Type::I32, 0));
    let round = |b: &mut Builder<'_>, first: &[Value]| {
        let n = b.binary(Binary::Add, first[0], item);
        let is_inside = b.compare(Compare::SLt, n, end);
        b.if_then(is_inside, |b| {
            let word = b.index(start, n, 4);
            b.store(Space::Local, word, zero);
        });
        vec![b.binary(Binary::Add, first[0], count)]
    };
    b.while_loop(&[zero], |b, first| b.compare(Compare::SLt, first[0], end), round);
}
