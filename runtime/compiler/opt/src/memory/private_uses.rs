//! Finds the private allocas that are only ever read and written, and the place of each such access.

use std::collections::BTreeMap;

use clforge_ir::{Address, Function, Map, Op, Set, Space, Type, Value};

/// The most run-time indices that are followed in one address.
const MAX_TERMS: usize = 4;

/// One side of a load, a store, a copy or a fill.
pub struct Use {
    pub inst: Value,
    /// Which of its arguments is the address.
    pub argument: usize,
    pub bytes: u64,
    /// What a load or a store moves.
    pub ty: Option<Type>,
    pub writes: bool,
}

pub struct PrivateUses {
    /// The pointers into the allocas below.
    pub places: Map<Value, Address>,
    /// The size and the uses of each alloca whose address goes nowhere else. Uses come in the order of the blocks.
    pub allocas: BTreeMap<Value, (u64, Vec<Use>)>,
}

impl PrivateUses {
    pub fn new(f: &Function) -> Self {
        let mut this = Self { places: Map::default(), allocas: BTreeMap::new() };
        for alloca in f.value_ids() {
            if let Op::Alloca { size, space: Space::Private, .. } = f[alloca].op {
                this.places.insert(alloca, Address::of(f, alloca));
                this.allocas.insert(alloca, (size, Vec::new()));
            }
        }
        if this.allocas.is_empty() {
            return this;
        }
        let mut escaped = Set::default();
        for &block in &f.cfg().order {
            for &inst in &f[block].insts {
                for (argument, arg) in f[inst].args.iter().enumerate() {
                    if let Some(alloca) = this.places.get(arg).map(|place| place.root) {
                        escaped.extend(this.note(f, inst, argument, alloca).is_none().then_some(alloca));
                    }
                }
            }
            escaped.extend(f[block].terminator.uses().filter_map(|value| Some(this.places.get(&value)?.root)));
        }
        this.retain(|alloca, uses| !uses.is_empty() && !escaped.contains(&alloca));
        this
    }

    /// `None` if the address escapes.
    fn note(&mut self, f: &Function, inst: Value, argument: usize, alloca: Value) -> Option<()> {
        let args = &f[inst].args;
        let (ty, writes) = match (&f[inst].op, argument) {
            (Op::Index(_), 0) => {
                let address =
                    Some(Address::of(f, inst)).filter(|own| own.root == alloca && own.indices.len() <= MAX_TERMS)?;
                self.places.insert(inst, address);
                return Some(());
            }
            // Nobody else can reach the object, so even a volatile access shows nowhere.
            (Op::Load(_), 0) => (Some(f[inst].ty), false),
            (Op::Store(_), 0) => (Some(f[args[1]].ty), true),
            (Op::Copy { .. } | Op::Fill(_), _) => (None, argument == 0),
            _ => return None,
        };
        let bytes = ty.map(Type::bytes).or_else(|| f.constant(args[2]))?;
        self.allocas.get_mut(&alloca)?.1.push(Use { inst, argument, bytes, ty, writes });
        Some(())
    }

    /// Forgets the allocas that fail the test.
    pub fn retain(&mut self, keep: impl Fn(Value, &[Use]) -> bool) {
        self.allocas.retain(|&alloca, (_, uses)| keep(alloca, uses));
        self.places.retain(|_, place| self.allocas.contains_key(&place.root));
    }

    pub fn place(&self, f: &Function, access: &Use) -> &Address {
        &self.places[&f[access.inst].args[access.argument]]
    }
}
