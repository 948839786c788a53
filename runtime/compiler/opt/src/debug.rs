//! Prepares an inlined kernel for a debugger.
//!
//! All private objects move into one *frame*, so that one address tells the debugger where each variable of a work-item
//! is. The reader's markers become numbered steps that carry this address. The frame outlives a barrier as any private
//! memory does, and in a vector each lane takes a step in turn.
//!
//! ```text
//! enter `blur`                      store ids at frame + 0
//! variable `i` at v1 (an alloca)    (noted: `i` is at frame + 72)
//! line 2                            step 0, frame
//! store v1, ...                     store frame + 72, ...
//! leave                             step 1, frame
//! ```

use clforge_ir::debug::{Call, Home, ID_BYTES, ID_VARIABLES, Marker, Step, Steps};
use clforge_ir::{Block, Function, Id, Map, Op, Space, Type, Value, rewrite};

/// Replaces the reader's markers, but for those of variables at program scope, by steps.
pub fn number_steps(f: &mut Function) -> Steps {
    let mut frame = Frame::new(f);
    let (steps, actions) = follow_calls(f, &mut frame);
    let (old, mut address) = (&*f, None);
    *f = rewrite(old, |copier, b, value| {
        let base = *address.get_or_insert_with(|| {
            debug_assert_eq!(b.block(), Block::ENTRY, "a kernel starts by entering its function");
            let base = b.alloca(Space::Private, frame.size, frame.align);
            let ids = [Id::Global, Id::Local, Id::Group].into_iter().flat_map(|id| (0..3).map(id));
            for (offset, id) in (0..).step_by(8).zip(ids) {
                let (place, id) = (b.offset(base, offset), b.id(id));
                b.store(Space::Private, place, id);
            }
            base
        });
        if let Some(&offset) = frame.objects.get(&value) {
            return Some(b.offset(base, offset as i64));
        }
        match *actions.get(&value)? {
            Action::Drop => {}
            Action::Step(number) => _ = Marker::Step(number, base).emit(b),
            Action::Keep { variable, offset } => {
                let (place, variable) = (b.offset(base, offset as i64), copier.value(b, variable));
                b.store(Space::Private, place, variable);
            }
        }
        Some(b.undefined(Type::VOID))
    });
    steps
}

struct Frame {
    /// The offset of each private alloca.
    objects: Map<Value, u64>,
    size: u64,
    align: u64,
}

impl Frame {
    fn new(f: &Function) -> Self {
        let mut frame = Self { objects: Map::default(), size: ID_VARIABLES.len() as u64 * ID_BYTES, align: 8 };
        for (_, value) in f.uses() {
            if let Op::Alloca { size, align, space: Space::Private, .. } = f[value].op
                && !frame.objects.contains_key(&value)
            {
                let offset = frame.reserve(size, align);
                frame.objects.insert(value, offset);
            }
        }
        frame
    }

    fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.size.next_multiple_of(align.max(1));
        (self.size, self.align) = (offset + size.max(1), self.align.max(align));
        offset
    }
}

/// What becomes of a marker.
#[derive(Clone, Copy)]
enum Action {
    Drop,
    Step(u32),
    /// Stores in the frame the address of a variable that lies elsewhere.
    Keep {
        variable: Value,
        offset: u64,
    },
}

/// Finds the call that each marker is in. All ways into a block agree on that, as calls nest.
fn follow_calls(f: &Function, frame: &mut Frame) -> (Steps, Map<Value, Action>) {
    let (mut steps, mut actions) = (Steps::default(), Map::default());
    let mut at_start: Map<Block, Option<Step>> = Map::default();
    for &block in &f.cfg().order {
        let mut here = at_start.get(&block).copied().flatten();
        for &inst in &f[block].insts {
            let mut step = |step: Option<Step>| {
                steps.steps.push(step);
                Action::Step(steps.steps.len() as u32 - 1)
            };
            let action = match (Marker::of(f, inst), here) {
                (None | Some(Marker::Global(..) | Marker::Step(..)), _) => continue,
                (Some(Marker::Enter(function)), site) => {
                    here = Some(Step { call: steps.calls.len(), scope: function, line: 0 });
                    steps.calls.push(Call { function, site, variables: Vec::new() });
                    Action::Drop
                }
                (Some(Marker::Variable(node, variable)), Some(Step { call, .. })) => {
                    let (home, action) = match frame.objects.get(&variable) {
                        Some(&offset) => (Home::At(offset), Action::Drop),
                        None => {
                            let offset = frame.reserve(8, 8);
                            (Home::Behind(offset), Action::Keep { variable, offset })
                        }
                    };
                    steps.calls[call].variables.push((node, home));
                    action
                }
                (Some(Marker::Line(scope, line)), Some(Step { call, .. })) => {
                    here = Some(Step { call, scope, line });
                    step(here)
                }
                (Some(Marker::Leave), Some(Step { call, .. })) => {
                    here = steps.calls[call].site;
                    step(here)
                }
                (Some(marker), None) => unreachable!("the reader puts {marker:?} within a function"),
            };
            actions.insert(inst, action);
        }
        for edge in f[block].terminator.edges() {
            at_start.entry(edge.target).or_insert(here);
        }
    }
    (steps, actions)
}
