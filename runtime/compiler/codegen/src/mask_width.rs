//! Chooses the vectors that hold masks, on a CPU without mask registers.
//!
//! A comparison gives a mask as wide as what it compares, and a selection needs one as wide as what it selects. Masks that
//! are combined with one another share a width: the one that needs the fewest conversions.

use clforge_ir::{Binary, Cfg, EntityRef, Function, Map, Op, Scalar, Target, Type, Unary, Value};
use petgraph::unionfind::UnionFind;

/// The lanes that a mask can be held in. The first wins a tie, and serves for constants.
const ELEMENTS: [Type; 4] = [Type::I32, Type::I64, Type::I16, Type::I8];

/// The bits in the narrowest vector register.
const NARROWEST: u32 = 128;

pub struct MaskWidths {
    /// `None` if masks have registers of their own.
    elements: Option<Map<Value, Type>>,
}

fn is_mask(ty: Type) -> bool {
    ty.scalar == Scalar::Bool && ty.is_vector()
}

/// Whether an instruction works on masks as they are held, whatever their width.
pub fn keeps_width(op: &Op) -> bool {
    matches!(op, Op::Binary(Binary::And | Binary::Or | Binary::Xor) | Op::Shuffle(_) | Op::Unary(Unary::Unlikely))
}

impl MaskWidths {
    pub fn new(f: &Function, cfg: &Cfg, target: &Target) -> Self {
        Self { elements: (!target.has_mask_registers).then(|| choose(f, cfg, target)) }
    }

    /// The type that holds a value of type `ty`, which is `owner` or is combined into it.
    pub fn held(&self, ty: Type, owner: Value) -> Type {
        match &self.elements {
            Some(elements) if is_mask(ty) => elements.get(&owner).unwrap_or(&ELEMENTS[0]).with_lanes(ty.lanes),
            _ => ty,
        }
    }
}

fn is_computed_mask(f: &Function, value: Value) -> bool {
    is_mask(f[value].ty) && !f[value].op.is_unplaced()
}

/// Joins the masks that must have one width.
fn families(f: &Function) -> UnionFind<usize> {
    let combined = f.insts().filter(|&inst| keeps_width(&f[inst].op));
    let by_insts = combined.flat_map(|inst| f[inst].args.iter().map(move |&arg| (inst, arg)));
    let edges = f.blocks().flat_map(|block| block.terminator.edges());
    let by_edges = edges.flat_map(|edge| f[edge.target].params.iter().copied().zip(edge.args.iter().copied()));
    let mut families = UnionFind::new(f.value_count());
    for (user, arg) in by_insts.chain(by_edges).filter(|&(_, arg)| is_computed_mask(f, arg)) {
        families.union(user.index(), arg.index());
    }
    families
}

fn choose(f: &Function, cfg: &Cfg, target: &Target) -> Map<Value, Type> {
    let masks: Vec<Value> = f.value_ids().filter(|&value| is_computed_mask(f, value)).collect();
    if masks.is_empty() {
        return Map::default();
    }
    let (families, loops) = (families(f), f.loops());
    let mut costs: Map<usize, [f64; ELEMENTS.len()]> = Map::default();
    for &block in &cfg.order {
        let turns = 8f64.powi(loops.depth(block).min(8) as i32);
        for &value in f[block].params.iter().chain(&f[block].insts) {
            let own = || f[value].args.iter().copied().chain([value]);
            let data = own().map(|value| f[value].ty).rfind(|&ty| ty.is_vector() && !is_mask(ty));
            for mask in own().filter(|&value| is_computed_mask(f, value)) {
                let sums = costs.entry(families.find(mask.index())).or_default();
                for (sum, element) in sums.iter_mut().zip(ELEMENTS) {
                    *sum += turns * cost(element.with_lanes(f[mask].ty.lanes), data, target);
                }
            }
        }
    }
    let cheapest = |mask: Value| {
        let sums = costs.get(&families.find(mask.index()))?;
        let (_, element) = sums.iter().zip(ELEMENTS).min_by(|a, b| a.0.total_cmp(b.0))?;
        Some((mask, element))
    };
    masks.into_iter().filter_map(cheapest).collect()
}

/// The instructions that one appearance of a mask takes, beside the vector of `data` that it comes from or governs.
fn cost(mask: Type, data: Option<Type>, target: &Target) -> f64 {
    let lanes = u32::from(mask.lanes);
    let registers = |element: Type| f64::from(target.registers_for(element.with_lanes(mask.lanes)));
    match data {
        _ if mask.bits() < 32 && mask.bits() * lanes < NARROWEST => f64::INFINITY,
        Some(data) if data.bits() == mask.bits() => 0.0,
        Some(data) => {
            let halvings = data.bits().ilog2().abs_diff(mask.bits().ilog2());
            f64::from(halvings) + registers(data).max(registers(mask))
        }
        // Most instructions of this kind have three masks.
        None => registers(mask) / 3.0,
    }
}
