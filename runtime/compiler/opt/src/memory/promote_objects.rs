//! Moves each [`Op::Object`] from memory into vector variables, if every access to it is at a constant place.
//!
//! ```text
//! Store tile, a                        Set first, a
//! Store tile + 64, b                   Set second, b
//! c = Load tile + 4                    c = Shuffle(1, 2, ... 16) (Get first), (Get second)
//! ```
//!
//! An element's *home* is a lane of a variable: the lane from which it is first stored. So a row that is read back as it was
//! written takes no shuffle, however the rows are padded.

use clforge_ir::shuffles::{pick, shuffle, slice};
use clforge_ir::{Builder, Cast, Function, Map, Op, Scalar, Set, Type, Value, Variable, rewrite};

pub fn promote_objects(f: &mut Function) {
    let old = &*f;
    let mut promoted = promotable(old);
    *f = rewrite(old, |copier, b, value| {
        if old[value].op == Op::Object {
            promoted.get_mut(&value).into_iter().for_each(|object| object.declare(b));
            return Some(copier.value(b, old[value].args[0]));
        }
        let object = promoted.get(&old.split_offset(*old[value].args.first()?).0)?;
        let Access { places, stored, mask, ty, .. } = object.accesses.get(&value)?;
        let [stored, mask] = [stored, mask].map(|arg| arg.map(|arg| copier.value(b, arg)));
        let Some(mut stored) = stored else {
            let (found, zeros) = (object.read(b, places, *ty), b.bits(*ty, 0));
            return Some(mask.map_or(found, |mask| b.select(mask, found, zeros)));
        };
        if let Some(mask) = mask {
            let found = object.read(b, places, *ty);
            stored = b.select(mask, stored, found);
        }
        object.write(b, places, stored);
        Some(b.undefined(Type::VOID))
    });
}

/// A load or a store of any kind.
struct Access {
    /// The offset of each lane's element, unless the lane is known to be off.
    places: Vec<Option<i64>>,
    ty: Type,
    stored: Option<Value>,
    /// Only if it is no constant.
    mask: Option<Value>,
}

impl Access {
    fn of(f: &Function, inst: Value) -> Option<Self> {
        let (steps, stored, mask) = match (&f[inst].op, &f[inst].args[1..]) {
            (Op::Load(access), []) if !access.volatile => (None, None, None),
            (Op::Store(access), &[stored]) if !access.volatile => (None, Some(stored), None),
            (Op::MaskedLoad, &[mask]) => (None, None, Some(mask)),
            (Op::MaskedStore, &[stored, mask]) => (None, Some(stored), Some(mask)),
            (&Op::Gather(scale), &[index, mask]) => (Some((index, scale)), None, Some(mask)),
            // Lanes may share a place, and a mask that is no constant would decide among them.
            (&Op::Scatter(scale), &[index, stored, mask]) if f.known_lanes(mask).is_some() => {
                (Some((index, scale)), Some(stored), Some(mask))
            }
            _ => return None,
        };
        let (ty, start) = (f[stored.unwrap_or(inst)].ty, f.split_offset(f[inst].args[0]).1);
        let offsets: Vec<i64> = match steps {
            Some((index, scale)) => {
                let offset = |bits: u64| f[index].ty.signed(bits).wrapping_mul(scale.into());
                f.known_lanes(index)?.into_iter().map(offset).collect()
            }
            None => (0..ty.lanes.into()).map(|lane| lane * ty.bytes() as i64).collect(),
        };
        let on = mask.and_then(|mask| f.known_lanes(mask));
        let place = |(lane, offset): (usize, i64)| {
            on.as_ref().is_none_or(|on| on[lane] == 1).then_some(start.wrapping_add(offset))
        };
        let places = offsets.into_iter().enumerate().map(place).collect();
        Some(Self { places, ty, stored, mask: mask.filter(|_| on.is_none()) })
    }
}

struct Object {
    accesses: Map<Value, Access>,
    /// The type of each variable.
    ty: Type,
    /// For each offset that is stored to, the number of a variable and a lane.
    homes: Map<i64, (usize, usize)>,
    variable_count: usize,
    /// Empty until the object is declared.
    variables: Vec<Variable>,
}

fn promotable(f: &Function) -> Map<Value, Object> {
    let (cfg, mut escaped) = (f.cfg(), Set::default());
    let object_of = |pointer: Value| Some(f.split_offset(pointer).0).filter(|&root| f[root].op == Op::Object);
    let mut accesses: Map<Value, Vec<(Value, Access)>> = Map::default();
    for &block in &cfg.order {
        for &inst in f[block].insts.iter().filter(|&&inst| object_of(inst).is_none()) {
            for (n, object) in f[inst].args.iter().enumerate().filter_map(|(n, &arg)| Some((n, object_of(arg)?))) {
                match (n == 0).then(|| Access::of(f, inst)).flatten() {
                    Some(access) => accesses.entry(object).or_default().push((inst, access)),
                    None => _ = escaped.insert(object),
                }
            }
        }
        escaped.extend(f[block].terminator.uses().filter_map(object_of));
    }
    let kept = accesses.into_iter().filter(|(object, _)| !escaped.contains(object));
    kept.filter_map(|(object, accesses)| Some((object, Object::new(accesses)?))).collect()
}

impl Object {
    /// `None` unless all elements have one size. Nor if most accesses read one element: memory hands that to all lanes for free.
    fn new(accesses: Vec<(Value, Access)>) -> Option<Self> {
        let all = || accesses.iter().map(|(_, access)| access);
        let ty = all().map(|access| access.ty).max_by_key(|ty| ty.lanes).filter(|ty| ty.is_vector())?;
        let is_alike = |access: &Access| {
            let is_aligned = access.places.iter().flatten().all(|place| place % ty.bytes() as i64 == 0);
            is_aligned && access.ty.bits() == ty.bits() && access.ty.scalar != Scalar::Ptr
        };
        let scalars = all().filter(|access| !access.ty.is_vector() && access.stored.is_none()).count();
        (all().all(is_alike) && 2 * scalars <= accesses.len()).then_some(())?;
        let (mut homes, mut count) = (Map::default(), 0);
        for store in all().filter(|access| access.stored.is_some()) {
            let before = homes.len();
            for (lane, place) in store.places.iter().enumerate().filter_map(|(lane, place)| Some((lane, (*place)?))) {
                homes.entry(place).or_insert((count, lane));
            }
            count += usize::from(homes.len() > before);
        }
        Some(Self { accesses: accesses.into_iter().collect(), ty, homes, variable_count: count, variables: Vec::new() })
    }

    fn declare(&mut self, b: &mut Builder<'_>) {
        self.variables = (0..self.variable_count).map(|_| b.f.add_variable(self.ty)).collect();
        let zeros = b.bits(self.ty, 0);
        self.variables.iter().for_each(|&variable| b.set(variable, zeros));
    }

    /// A lane without a home gets any value.
    fn read(&self, b: &mut Builder<'_>, places: &[Option<i64>], ty: Type) -> Value {
        let home = |lane: usize| self.homes.get(&(*places.get(lane)?)?).copied();
        let Some((first, _)) = (0..places.len()).find_map(home) else { return b.bits(ty, 0) };
        let lanes = usize::from(self.ty.lanes);
        let sources: Vec<Value> = self.variables.iter().map(|&variable| b.get(variable)).collect();
        let picked = pick(b, &sources, |lane| {
            let (number, lane) = home(lane).unwrap_or((first, lane));
            number * lanes + lane
        });
        let found = slice(b, picked, 0..places.len());
        b.cast(Cast::Bits, found, ty)
    }

    /// Of lanes with one place, the last wins.
    fn write(&self, b: &mut Builder<'_>, places: &[Option<i64>], stored: Value) {
        let lanes = usize::from(self.ty.lanes);
        let stored = b.cast(Cast::Bits, stored, self.ty.with_lanes(places.len() as u16));
        let stored = match places.len() {
            1 => b.splat(stored, self.ty.lanes),
            count => shuffle(b, [stored; 2], (0..lanes).map(|lane| lane % count)),
        };
        let mut picks: Vec<Vec<usize>> = vec![(lanes..2 * lanes).collect(); self.variables.len()];
        for (lane, place) in places.iter().enumerate().filter_map(|(lane, place)| Some((lane, (*place)?))) {
            let (number, home) = self.homes[&place];
            picks[number][home] = lane;
        }
        for (&variable, picks) in
            self.variables.iter().zip(picks).filter(|(_, picks)| picks.iter().any(|&pick| pick < lanes))
        {
            let before = if picks.iter().all(|&pick| pick < lanes) { stored } else { b.get(variable) };
            let after = shuffle(b, [stored, before], picks);
            b.set(variable, after);
        }
    }
}
