//! Carries masks through memory, and tests the values that must be initialised.
//!
//! A store to global memory is a fault if each of its components is uninitialised in its lowest byte. So a struct may be
//! stored with its padding, and a vector with an unused component, also when it is packed into an integer.

use clforge_abi::Facts;
use clforge_abi::check::{NEIGHBOURHOOD, Test, Use};
use clforge_ir::alias::Origin;
use clforge_ir::{Atomic, Binary, Builder, Cast, Compare, Function, Map, Op, Set, Space, Table, Type, Value};

use super::{REQUIRE, UNWRITTEN, is, is_initialised, mask_of, spread, tainted};
use crate::check::extent::{Extent, Visit};
use crate::check::objects::{Known, Objects};
use crate::check::sites::{Sites, Subject};
use crate::check::touch::{Touch, touches};

/// The bit of the sources that have no name.
const UNNAMED: u64 = 1 << 63;

pub struct Marks {
    /// The objects that have marks, or may have in a launch.
    marked: Map<Value, Known>,
    /// Whether an argument is among them.
    has_marked_argument: bool,
    /// For each value, the sources of uninitialised bits that can reach it.
    sources: Table<Value, u64>,
    /// The same for what each copy reads.
    copied: Map<Value, u64>,
    /// Where the marks of each load from global memory were.
    loaded_from: Map<Value, Value>,
}

/// The bit that stands for the source of uninitialised values with this description.
fn source(sites: &mut Sites<'_>, description: String) -> u64 {
    let sources = &mut sites.checks.sources;
    let number = sources.iter().position(|known| *known == description).unwrap_or(sources.len());
    if number >= UNNAMED.ilog2() as usize {
        return UNNAMED;
    }
    sources.extend((number == sources.len()).then_some(description));
    1 << number
}

impl Marks {
    pub fn plan(f: &Function, objects: &Objects, sites: &mut Sites<'_>, facts: &Facts) -> Self {
        let (marked, copied, loaded_from) = Default::default();
        let mut marks = Self { marked, has_marked_argument: false, sources: f.per_value(0), copied, loaded_from };
        if !facts.checks.uninitialised {
            return marks;
        }
        let fills = f.insts().filter(|&inst| is_first_fill(f, inst));
        let variables: Set<Value> = fills.map(|inst| f[inst].args[0]).collect();
        let known =
            || objects.roots.iter().map(|root| (*root, objects.known[root])).filter(|(_, known)| !known.is_trusted);
        let is_unwritten_argument =
            |known: &Known| known.size.is_none() && known.space != Space::Local && !facts.has_written(known.number - 1);
        marks.has_marked_argument = known().any(|(_, known)| is_unwritten_argument(&known));
        marks.marked.extend(known().filter(|(root, known)| variables.contains(root) || is_unwritten_argument(known)));
        marks.trace(f, objects, sites);
        // A read of unwritten local memory is a fault in itself, so it needs marks only for what is put there.
        let taints_local_memory = |inst: Value| {
            let to_local = |touch: &Touch| touch.writes && matches!(touch.space, Space::Local | Space::Generic);
            let is_suspect =
                || marks.sources[f[inst].args[1]] != 0 || marks.copied.get(&inst).is_some_and(|&any| any != 0);
            touches(f, inst).iter().any(to_local) && is_suspect()
        };
        if f.insts().any(taints_local_memory) {
            marks.marked.extend(known().filter(|(_, known)| known.space == Space::Local));
            marks.trace(f, objects, sites);
        }
        marks
    }

    /// Finds the sources of each value.
    fn trace(&mut self, f: &Function, objects: &Objects, sites: &mut Sites<'_>) {
        let origins = f.origins();
        self.sources = spread(f, |value| {
            if is(&f[value].op, UNWRITTEN)
                && let Op::Data(text) = &f[f[value].args[0]].op
            {
                return source(sites, String::from_utf8_lossy(text).into_owned());
            }
            let Some(read) = touches(f, value).into_iter().find(|touch| !touch.writes) else { return 0 };
            let may_be_there = |known: &Known| [known.space, Space::Generic].contains(&read.space);
            let sources = match origins[read.address] {
                Origin::Object(root) if self.marked.contains_key(&root) => source(sites, objects.description(root)),
                Origin::Several | Origin::Unknown if self.marked.values().any(may_be_there) => UNNAMED,
                _ => 0,
            };
            if f[value].ty == Type::VOID {
                self.copied.insert(value, sources);
            }
            sources
        });
    }

    pub fn has(&self, root: Value) -> bool {
        self.marked.contains_key(&root)
    }

    /// Gives an object's extent its marks, unless it is in local memory, where they lie beside the stamps.
    pub fn attach(&self, b: &mut Builder<'_>, root: Value, extent: &mut Extent, listed: Extent) {
        (extent.has_marks, extent.marks) = match self.marked.get(&root) {
            None | Some(Known { space: Space::Local, .. }) => return,
            Some(&Known { size: Some(size), .. }) => (b.boolean(true), b.alloca(Space::Private, size, 8)),
            Some(_) => (listed.has_marks, listed.marks),
        };
    }

    /// Leaves out the marks of a region that was looked up, if none can have any.
    pub fn limit(&self, b: &mut Builder<'_>, extent: Extent) -> Extent {
        let Extent { has_marks, marks, .. } = if self.has_marked_argument { extent } else { Extent::nowhere(b) };
        Extent { has_marks, marks, ..extent }
    }

    fn sources_of(&self, value: Value) -> u64 {
        self.sources.get(value).copied().unwrap_or(0)
    }

    fn mask(&self, b: &mut Builder<'_>, value: Value) -> Value {
        if self.sources_of(value) == 0 { b.bits(b.ty(value).as_integer(), 0) } else { mask_of(b, value) }
    }

    /// Builds the test that an instruction stands for, if it is a requirement. Returns whether it is.
    pub fn expand_requirement(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, inst: Value) -> bool {
        let is_requirement = is(&b.f[inst].op, REQUIRE);
        if is_requirement {
            let site = b.f.constant(b.f[inst].args[1]).expect("a site's number is a constant");
            self.test(b, sites, b.f[inst].args[0], site as usize);
        }
        is_requirement
    }

    pub fn check_address(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, address: Value) {
        if self.sources_of(address) != 0 {
            let site = sites.add(b.location, Test::Initialised(Use::Address));
            self.test(b, sites, address, site);
        }
    }

    fn test(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, value: Value, site: usize) {
        if self.sources_of(value) != 0 {
            sites.checks.sites[site].sources |= self.sources_of(value);
            let is_fine = is_initialised(b, value);
            let fails = b.not(is_fine);
            b.if_then(fails, |b| _ = Subject::none(b).report(b, site));
        }
    }

    /// Tests and marks what the accesses are about to write. Returns whether they are still to be made.
    ///
    /// Marks are written before the memory and read after it, so a work-item that sees a value also sees its marks.
    pub fn before(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, accesses: &[Value], visits: &[Visit]) -> bool {
        let Some(&to) = visits.iter().find(|visit| visit.touch.writes) else { return true };
        let (inst, space) = (b.f[accesses[0]].clone(), marks_space(to));
        let values: Vec<Value> = accesses.iter().filter_map(|&access| b.f[access].args.last().copied()).collect();
        match inst.op {
            Op::Copy { .. } => self.copy(b, sites, accesses[0], to, visits.iter().find(|visit| !visit.touch.writes)),
            Op::Fill(_) => b.if_then(to.extent.has_marks, |b| {
                let mask = self.mask(b, inst.args[1]);
                let mark = b.not(mask);
                b.push(Op::Fill(space), Type::VOID, &[to.extent.marks, mark, inst.args[2]]);
            }),
            _ => self.check_result(b, sites, to, &values),
        }
        if matches!(inst.op, Op::Store(_) | Op::Atomic(Atomic::Exchange, _)) {
            b.if_then(to.extent.has_marks, |b| {
                for (n, &value) in values.iter().enumerate() {
                    let (address, mask) = (component(b, to, n), self.mask(b, value));
                    let marks = b.not(mask);
                    b.store(space, address, marks);
                }
            });
        }
        !is_first_fill(b.f, accesses[0])
    }

    /// Gives the results of the accesses their masks.
    pub fn after(
        &mut self,
        b: &mut Builder<'_>,
        sites: &mut Sites<'_>,
        accesses: &[Value],
        visits: &[Visit],
        results: Vec<Value>,
    ) -> Vec<Value> {
        let (&[visit], Some(&first)) = (visits, results.first()) else { return results };
        let (ty, space) = (b.ty(first).as_integer(), marks_space(visit));
        match b.f[accesses[0]].op {
            Op::Load(_) if self.sources_of(accesses[0]) != 0 => {
                if visit.touch.space == Space::Global {
                    self.loaded_from.insert(accesses[0], visit.extent.marks);
                }
                let masks = b.if_else(visit.extent.has_marks, |b, has_marks| {
                    let mask = |n: usize| {
                        let address = component(b, visit, n);
                        let marks = if has_marks { b.load(space, ty, address) } else { b.int(ty, -1) };
                        b.not(marks)
                    };
                    (0..results.len()).map(mask).collect()
                });
                return results.into_iter().zip(masks).map(|(result, mask)| tainted(b, result, mask)).collect();
            }
            Op::Atomic(Atomic::Update(_) | Atomic::CompareExchange, _) => b.if_then(visit.extent.has_marks, |b| {
                let (marks, ones) = (b.load(space, ty, visit.extent.marks), b.int(ty, -1));
                let is_unwritten = b.compare(Compare::Ne, marks, ones);
                sites.report_if(b, is_unwritten, Test::Written, Some(visit.subject));
            }),
            _ => {}
        }
        results
    }

    /// Tests the components of a store, or the operand of an atomic.
    fn check_result(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, to: Visit, values: &[Value]) {
        if values.iter().any(|&value| self.sources_of(value) == 0) {
            return;
        }
        let mut fails = to.extent.lies_in(b, to.touch, Space::Global);
        for &value in values {
            let mask = mask_of(b, value);
            let lowest = b.resize(mask, Type::I8, false);
            let is_garbage = b.compare_with(Compare::Ne, lowest, 0);
            fails = b.binary(Binary::And, fails, is_garbage);
        }
        let sources = values.iter().fold(0, |all, &value| all | self.sources_of(value));
        let copied_from = self.loaded_from.get(&b.f.before_casts(values[0], |kind, _| kind == Cast::Bits));
        b.if_then(fails, |b| {
            // A kernel may copy structs as bytes or words.
            let is_no_padding = copied_from.map_or(b.boolean(true), |&marks| is_blank_around(b, marks));
            report_result_if(b, sites, is_no_padding, to, sources);
        });
    }

    /// A copy to global memory is a fault only if nothing at all has written its source.
    fn copy(&self, b: &mut Builder<'_>, sites: &mut Sites<'_>, inst: Value, to: Visit, from: Option<&Visit>) {
        let (bytes, sources) = (to.subject.bytes, self.copied.get(&inst).copied().unwrap_or(0));
        let from = from.copied().filter(|_| sources != 0);
        let is_suspect = from.map_or(b.boolean(false), |from| from.extent.has_marks);
        b.if_else(is_suspect, |b, is_suspect| {
            let Some(from) = from.filter(|_| is_suspect) else {
                let ones = b.int(Type::I8, -1);
                let fill = |b: &mut Builder<'_>| {
                    _ = b.push(Op::Fill(marks_space(to)), Type::VOID, &[to.extent.marks, ones, bytes])
                };
                b.if_then(to.extent.has_marks, fill);
                return Vec::new();
            };
            let is_result = to.extent.lies_in(b, to.touch, Space::Global);
            b.if_then(is_result, |b| {
                let fails = is_blank(b, from);
                report_result_if(b, sites, fails, to, sources);
            });
            let op = Op::Copy { to: marks_space(to), from: marks_space(from) };
            b.if_then(to.extent.has_marks, |b| {
                _ = b.push(op.clone(), Type::VOID, &[to.extent.marks, from.extent.marks, bytes])
            });
            Vec::new()
        });
    }
}

/// Whether the instruction only says that nothing has written a private variable.
fn is_first_fill(f: &Function, inst: Value) -> bool {
    matches!(f[inst].op, Op::Fill(_)) && is(&f[f[inst].args[1]].op, UNWRITTEN)
}

/// Marks change even if the memory is constant for this kernel.
fn marks_space(visit: Visit) -> Space {
    if visit.touch.space == Space::Constant { Space::Global } else { visit.touch.space }
}

/// The address of the marks of one of a step's loads or stores.
fn component(b: &mut Builder<'_>, visit: Visit, n: usize) -> Value {
    b.offset(visit.extent.marks, (visit.touch.bytes.expect("it is no copy") * n as u64) as i64)
}

fn report_result_if(b: &mut Builder<'_>, sites: &mut Sites<'_>, fails: Value, to: Visit, sources: u64) {
    let site = sites.add(b.location, Test::Initialised(Use::Result));
    sites.checks.sites[site].sources = sources;
    b.if_then(fails, |b| _ = to.subject.report(b, site));
}

/// Whether nothing has written the neighbourhood of a byte of global memory, given its marks.
fn is_blank_around(b: &mut Builder<'_>, marks: Value) -> Value {
    let address = b.cast(Cast::Bits, marks, Type::I64);
    let start = b.with(Binary::And, address, -(NEIGHBOURHOOD as i64));
    let (start, mut written) = (b.cast(Cast::Bits, start, Type::PTR), b.bits(Type::I64, 0));
    for offset in (0..NEIGHBOURHOOD as i64).step_by(8) {
        let address = b.offset(start, offset);
        let word = b.load(Space::Global, Type::I64, address);
        written = b.binary(Binary::Or, written, word);
    }
    b.compare_with(Compare::Eq, written, 0)
}

/// Whether a copy reads some bytes, and nothing has written any of them.
fn is_blank(b: &mut Builder<'_>, from: Visit) -> Value {
    let (zero, bytes) = (b.bits(Type::I64, 0), from.subject.bytes);
    let goes_on = |b: &mut Builder<'_>, state: &[Value]| {
        let is_inside = b.compare(Compare::ULt, state[0], bytes);
        b.binary(Binary::And, is_inside, state[1])
    };
    let look = |b: &mut Builder<'_>, state: &[Value]| {
        let address = b.index(from.extent.marks, state[0], 1);
        let mark = b.load(marks_space(from), Type::I8, address);
        vec![b.with(Binary::Add, state[0], 1), b.compare_with(Compare::Eq, mark, 0)]
    };
    let has_bytes = b.compare(Compare::Ne, bytes, zero);
    b.while_loop(&[zero, has_bytes], goes_on, look)[1]
}
