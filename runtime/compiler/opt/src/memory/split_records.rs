//! Turns an array of records in local memory into an array for each field.
//!
//! ```c
//! local float4 points[64];    points[i].y
//! local float x[64], y[64];   y[i]
//! ```
//!
//! Neighbouring work-items then find a field side by side, and need no shuffle or gather to make a vector of it.

use std::collections::BTreeMap;

use clforge_ir::{Address, Function, Map, Op, Set, Space, Value, rewrite};

/// A record of up to this many bytes is one word, which shifts take apart at little cost.
const WORD: u64 = 4;
const MOST_FIELDS: usize = 32;

pub fn split_records(f: &mut Function) {
    let old = &*f;
    let arrays: Map<Value, u64> = accesses_by_array(old)
        .into_iter()
        .filter_map(|(array, accesses)| Some((array, record_size(old, &accesses)?)))
        .collect();
    if arrays.is_empty() {
        return;
    }
    let mut fields: Map<(Value, i64), Value> = Map::default();
    *f = rewrite(old, |copier, b, value| {
        let bytes = accessed_bytes(old, value)?;
        let address = Address::of(old, old[value].args[0]);
        let (record, &Op::Alloca { size, .. }) = (*arrays.get(&address.root)?, &old[address.root].op) else {
            return None;
        };
        let (length, record) = (size.div_ceil(record), record as i64);
        let field = fields.entry((address.root, address.offset.rem_euclid(record)));
        let mut pointer = *field.or_insert_with(|| b.alloca(Space::Local, length * bytes, bytes));
        for &(index, scale) in &address.indices {
            let index = copier.value(b, index);
            pointer = b.index(pointer, index, scale / record * bytes as i64);
        }
        let mut args = copier.args(b, value);
        args[0] = b.offset(pointer, address.offset.div_euclid(record) * bytes as i64);
        Some(b.push(old[value].op.clone(), old[value].ty, &args))
    });
}

fn accessed_bytes(f: &Function, inst: Value) -> Option<u64> {
    match f[inst].op {
        Op::Load(_) | Op::Atomic(..) => Some(f[inst].ty.bytes()),
        Op::Store(_) => Some(f[f[inst].args[1]].ty.bytes()),
        _ => None,
    }
}

/// The loads, stores and atomics of each local array whose address goes nowhere else.
fn accesses_by_array(f: &Function) -> Map<Value, Vec<Value>> {
    let is_array = |&value: &Value| matches!(f[value].op, Op::Alloca { space: Space::Local, .. });
    let mut array_of: Map<Value, Value> = f.value_ids().filter(is_array).map(|array| (array, array)).collect();
    let (mut accesses, mut escaped): (Map<Value, Vec<Value>>, Set<Value>) = Default::default();
    if array_of.is_empty() {
        return accesses;
    }
    for &block in &f.cfg().order {
        for &inst in &f[block].insts {
            for (n, arg) in f[inst].args.iter().enumerate() {
                let Some(&array) = array_of.get(arg) else { continue };
                let is_address = n == 0 && Address::of(f, *arg).root == array;
                match f[inst].op {
                    Op::Index(_) if is_address => _ = array_of.insert(inst, array),
                    _ if is_address && accessed_bytes(f, inst).is_some() => {
                        accesses.entry(array).or_default().push(inst)
                    }
                    _ => _ = escaped.insert(array),
                }
            }
        }
        escaped.extend(f[block].terminator.uses().filter_map(|value| array_of.get(&value)));
    }
    accesses.retain(|array, _| !escaped.contains(array));
    accesses
}

/// The bytes by which every index moves, if the accesses then fall into fields that lie apart and are smaller.
fn record_size(f: &Function, accesses: &[Value]) -> Option<u64> {
    let addresses: Vec<Address> = accesses.iter().map(|&inst| Address::of(f, f[inst].args[0])).collect();
    let record = Address::stride_of(&addresses);
    (record > WORD as i64).then_some(())?;
    let mut fields: BTreeMap<i64, u64> = BTreeMap::new();
    for (address, &inst) in addresses.iter().zip(accesses) {
        let bytes = accessed_bytes(f, inst)?;
        (*fields.entry(address.offset.rem_euclid(record)).or_insert(bytes) == bytes).then_some(())?;
    }
    let ends = fields.keys().copied().skip(1).chain([record]);
    let lie_apart = fields.iter().zip(ends).all(|((&start, &bytes), end)| start + bytes as i64 <= end);
    let is_smaller = fields.values().all(|&bytes| (bytes as i64) < record);
    (lie_apart && is_smaller && fields.len() <= MOST_FIELDS).then_some(record as u64)
}
