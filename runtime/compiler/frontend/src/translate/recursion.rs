//! Turns recursion into loops where LLVM can.
//!
//! OpenCL C forbids recursion, but programs rely on optimisers that remove it: from a function that calls itself last,
//! from one such as `n * factorial(n - 1)`, and from two that call one another last. What remains is a link error.

use clforge_ir::{ErrorKind, Map, Result, Set};
use clforge_toolchain::Toolchain;
use petgraph::Graph;
use petgraph::algo::kosaraju_scc;

use super::outline::Heading;
use crate::llvm_text::symbols;
use crate::tool::Tool;

/// The attributes that keep `opt` away from every other function are removed again at the end.
const FLAGS: [&str; 5] = [
    "-S",
    "-passes=function(sroa,simplifycfg),\
     cgscc(inline,function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,tailcallelim)),forceattrs",
    "-inline-threshold=5000",
    "-force-remove-attribute=optnone",
    "-force-remove-attribute=noinline",
];
/// Attributes that LLVM does not allow beside those, and that mean nothing to us.
const CLASHING: [&str; 3] = ["alwaysinline ", "minsize ", "optsize "];

/// The module with less recursion, or `None` if it has none. Only then does a tool run.
pub fn remove(toolchain: &Toolchain, text: &str, headings: &[Heading]) -> Result<Option<String>> {
    let recursive = recursive(headings);
    if recursive.is_empty() {
        return Ok(None);
    }
    let (mut marked, mut copied) = (String::with_capacity(text.len()), 0);
    for heading in headings.iter().filter(|heading| !heading.body.is_empty() && !recursive.contains(heading.name)) {
        let Some(group) = heading.line.rfind(" #") else { continue };
        let group = heading.line.as_ptr().addr() - text.as_ptr().addr() + group;
        marked.extend([&text[copied..group], " noinline optnone"]);
        copied = group;
    }
    for line in text[copied..].split_inclusive('\n') {
        let is_kept = |word: &&str| !line.starts_with("attributes #") || !CLASHING.contains(word);
        marked.extend(line.split_inclusive(' ').filter(is_kept));
    }
    let output = Tool::new(&toolchain.opt, FLAGS).start(&[])?.finish(marked.as_bytes(), ErrorKind::Compile)?;
    output.text().map(Some)
}

/// The functions that call themselves, directly or not.
fn recursive<'t>(headings: &[Heading<'t>]) -> Set<&'t str> {
    let mut graph = Graph::<&str, ()>::new();
    let defined = || headings.iter().filter(|heading| !heading.body.is_empty());
    let nodes: Map<_, _> = defined().map(|heading| (heading.name, graph.add_node(heading.name))).collect();
    for heading in defined() {
        let callees = symbols(heading.body).filter_map(|name| nodes.get(name));
        graph.extend_with_edges(callees.map(|&callee| (nodes[heading.name], callee)));
    }
    let cycles = kosaraju_scc(&graph).into_iter().filter(|set| set.len() > 1 || graph.contains_edge(set[0], set[0]));
    cycles.flatten().map(|node| graph[node]).collect()
}
