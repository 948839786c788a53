//! What each analysis finds, in words. Values and blocks have the names that printing gives them.

use std::fmt::Write;

use clforge_ir::alias::{Aliases, Origin, Touch};
use clforge_ir::text::Names;
use clforge_ir::{Block, Function, Linear, Op, Type, Value, live_in};
use clforge_vectorize::analysis::*;
use clforge_vectorize::regions::structure;
use clforge_vectorize::widen::poolable;

use crate::case::Case;

/// `None` if there is no such analysis.
pub fn run(case: &Case, f: &Function, step: &str) -> Option<String> {
    let (names, cfg) = (Names::new(f), f.cfg());
    let blocks = |blocks: &[Block]| blocks.iter().map(|&block| names.block(block)).collect::<Vec<_>>().join(", ");
    Some(match step {
        "cfg" => annotated(
            f,
            |block| format!("from [{}], under {}", blocks(cfg.predecessors(block)), names.block(cfg.dominator(block))),
            |_| None,
        ),
        "loops" => {
            f.loops().all.iter().map(|body| format!("depth {}: {}\n", body.depth, blocks(&body.blocks))).collect()
        }
        "liveness" => annotated(f, |block| format!("live: [{}]", names.values(&live_in(f, &[block])[0])), |_| None),
        "affine" => annotated(
            f,
            |_| String::new(),
            |inst| {
                let sum = matches!(f[inst].op, Op::Load(_))
                    .then(|| [Type::I32, Type::I64].map(|ty| Linear::of(f, f[inst].args[0], ty)))?;
                let spell = |sum: Linear| {
                    sum.terms.iter().fold(format!("in {}: {}", sum.ty, sum.constant), |text, &(term, factor)| {
                        format!("{text} + {factor} {}", names.value(term))
                    })
                };
                Some(sum.map(spell).join("; "))
            },
        ),
        "alias" => annotated(
            f,
            |_| String::new(),
            |inst| {
                let Touch::Read(read) = Touch::of(f, inst) else { return None };
                let is_hit = |store: &Value| matches!(Touch::of(f, *store), Touch::Write(write) if Aliases::new(f, &case.facts).may_overlap(f, read, write));
                let origin = match f.origins()[read.address] {
                    Origin::Object(object) => names.value(object),
                    other => format!("{other:?}"),
                };
                Some(format!(
                    "in {origin}, may see stores to [{}]",
                    names.values(&f.insts().filter(is_hit).map(|store| f[store].args[0]).collect::<Vec<_>>())
                ))
            },
        ),
        "waiting" => format!(
            "{}: {:?}\n",
            f.name,
            waiting_loops(f, false, case.is_callee(f)).iter().map(|found| found.1).max().unwrap_or(Waiting::Never)
        ),
        "unordered_reads" => format!("{}: {}\n", f.name, has_unordered_read(f)),
        "independence" => {
            let found = Independent::of(f, &f.loops().all[0], &case.facts);
            format!("{}: {:?}\n", f.name, found.map(|found| found.recurrences))
        }
        "work" => format!("{}: {} instructions\n", f.name, clforge_opt::likely_work(f, &f.loops().all[0])),
        "poolable" => format!("{}: {} kinds of update\n", f.name, poolable(f).len()),
        _ => {
            return of_region(
                &Analysed::new(&structure(f.clone()), Among::Tile(case.tile, 0), &ContextSlots::default(), &case.facts),
                case,
                step,
            );
        }
    })
}

fn of_region(region: &Analysed, case: &Case, step: &str) -> Option<String> {
    let (f, divergence, names) = (&region.code.f, &region.divergence, Names::new(&region.code.f));
    Some(match step {
        "structure" => tree(&region.code.tree, &names, 0),
        "divergence" => {
            let label = |block: Block| {
                let label = divergence.labels[block];
                let kinds = [(label.divergent_join, "divergent join"), (label.divergent_exit, "divergent exit")];
                kinds.iter().filter_map(|&(holds, kind)| holds.then_some(kind)).collect::<Vec<_>>().join(", ")
            };
            annotated(f, label, |inst| {
                let shape = divergence.shape(inst);
                let guard = divergence.guards.get(&inst).map_or(String::new(), |guard| format!(", guard {guard:?}"));
                let deltas = [shape.stride, shape.step, shape.pitch]
                    .map(|delta| delta.map_or("?".into(), |delta| delta.to_string()));
                Some(if shape.is_uniform() { "uniform".into() } else { deltas.join("/") } + &guard)
            })
        }
        "access_groups" => annotated(
            f,
            |_| String::new(),
            |inst| {
                let spell = |group: &AccessGroup| {
                    format!("{:?} {:?}", group.method, group.members.iter().map(|member| member.0).collect::<Vec<_>>())
                };
                Some(region.groups.get(&inst)?.iter().map(spell).collect::<Vec<_>>().join(", "))
            },
        ),
        "butterflies" => annotated(
            f,
            |_| String::new(),
            |inst| Some(format!("distance {}", names.value(region.groups.get(&inst)?[0].butterfly?))),
        ),
        "shared_registers" => {
            let sharing = SharedRegisters::new(region, case.isa.target());
            let count = |inst| Some(sharing.of(inst)).filter(|&count| count > 1);
            annotated(f, |_| String::new(), |inst| Some(format!("{} in a register", count(inst)?)))
        }
        "row_loops" => {
            format!("{}: {:?} iterations at once\n", f.name, row_loops(region).into_values().collect::<Vec<_>>())
        }
        "busy" => {
            let spell =
                |limit: &Limit| format!("axis {} up to {} + {}", limit.axis, names.value(limit.bound), limit.past);
            format!(
                "{}: {:?}\n",
                f.name,
                limits(region.code, &ContextSlots::default())
                    .map(|limits| limits.iter().map(spell).collect::<Vec<_>>())
            )
        }
        _ => return None,
    })
}

/// The blocks and instructions of a function, each with what is said of it.
fn annotated(f: &Function, of_block: impl Fn(Block) -> String, of_inst: impl Fn(Value) -> Option<String>) -> String {
    let (names, mut text) = (Names::new(f), format!("function {}\n", f.name));
    for &block in &f.cfg().order {
        _ = writeln!(
            text,
            "{:48}{}",
            format!("{}({}):", names.block(block), names.values(&f[block].params)),
            of_block(block)
        );
        for &inst in &f[block].insts {
            _ = writeln!(text, "    {:43} {}", names.definition(inst), of_inst(inst).unwrap_or_default());
        }
    }
    text
}

fn tree(nodes: &[Node], names: &Names, depth: usize) -> String {
    let line = |text: String| format!("{}{text}\n", "    ".repeat(depth));
    let node = |node: &Node| match node {
        Node::Code(block) => line(names.block(*block)),
        Node::Pass(_) => String::new(),
        Node::If { arms, .. } => {
            arms.iter().map(|(truth, arm)| line(format!("if {truth}")) + &tree(arm, names, depth + 1)).collect()
        }
        Node::Scope { label, body } => {
            line(format!("scope until {}", names.block(*label))) + &tree(body, names, depth + 1)
        }
        Node::Loop { body, .. } => line("loop".into()) + &tree(body, names, depth + 1),
        Node::Go { edge, .. } => line(format!("go to {}", names.block(edge.target))),
    };
    nodes.iter().map(node).collect()
}
