//! The scopes, variables and lines of the version that a debugger steps through.
//!
//! The machine code is one function that loops over work-items, and the kernel appears as a call that is inlined in it.
//! Each step stores its work-item's frame in a slot of the stack, from which the debugger finds every variable. All code
//! has the location of the step before it.
//!
//! Cutting a loop at a barrier copies some of the code. gdb puts a breakpoint in one place for each inlined call and each
//! scope, so a copied call becomes another inlined call, and other copied lines get a scope of their own.

use std::fmt::Write;

use clforge_ir::debug::{Call, Descriptions, Field, Home, ID_BYTES, ID_VARIABLES, Marker, Node, NodeId, Step, Steps};
use clforge_ir::{Block, Function, Map, Value, sorted_set};

use super::Annotator;
use super::bodies::{Bodies, inner_scope};
use super::metadata::Metadata;

/// What a backtrace calls the loops around the kernel.
const OUTER_FUNCTION: &str = "clforge_work_groups";
const FRAME_SLOT: &str = "%frame";

pub struct StepTable<'d> {
    metadata: Metadata,
    steps: &'d Steps,
    outer: NodeId,
    bodies: Bodies,
    instances: Vec<Instance>,
    /// For each call that has been met: the number of the step with which it starts, and its latest instance.
    calls: Map<usize, (Option<u32>, usize)>,
    /// How often each step has been printed in each instance.
    copies: Map<(usize, u32), u32>,
    /// The scopes of the later copies: by the instance, the original scope and the number of the copy.
    copied_scopes: Map<(usize, NodeId, u32), NodeId>,
    /// The variables at program scope. Each has a slot that holds its address.
    globals: Vec<NodeId>,
    /// Instructions that say where variables are, until they are printed.
    declarations: String,
    block: Block,
    /// Where each block starts.
    inherited: Map<Block, Place>,
    place: Place,
}

/// One copy of an inlined call's code.
struct Instance {
    call: usize,
    caller: Option<usize>,
    /// The location of the call.
    site: NodeId,
}

/// Where the last step has led.
#[derive(Clone, Default)]
struct Place {
    instance: Option<usize>,
    attachment: String,
}

impl<'d> StepTable<'d> {
    pub fn new(descriptions: &Descriptions, steps: &'d Steps) -> Self {
        let mut metadata = Metadata::new(descriptions.clone());
        let kernel = &descriptions[steps.calls.first().expect("a kernel enters its function").function];
        let [unit, file] = ["unit", "file"].map(|key| kernel.link(key).expect("the reader enters no other function"));
        let (outer, bodies) = (metadata.function(OUTER_FUNCTION, unit, file), Bodies::new(&mut metadata.nodes, steps));
        let (instances, calls, copies, copied_scopes, globals, declarations, inherited, place) = Default::default();
        let block = Block::ENTRY;
        Self {
            metadata,
            steps,
            outer,
            bodies,
            instances,
            calls,
            copies,
            copied_scopes,
            globals,
            declarations,
            block,
            inherited,
            place,
        }
    }

    /// A line of a scope in an instance, or else the code between two work-items.
    fn location(&mut self, line: Option<(usize, NodeId, u32)>) -> NodeId {
        match line {
            Some((instance, scope, line)) => {
                self.metadata.location(self.bodies.scope(scope), line, Some(self.instances[instance].site))
            }
            None => self.metadata.location(self.outer, 0, None),
        }
    }

    fn move_to(&mut self, line: Option<(usize, NodeId, u32)>) {
        let location = self.location(line);
        self.place =
            Place { instance: line.map(|(instance, ..)| instance), attachment: self.metadata.attachment(location) };
    }

    /// The instance of a call that the code is in, or that it resumes after a barrier.
    fn instance_of(&mut self, call: usize) -> usize {
        let mut active = std::iter::successors(self.place.instance, |&instance| self.instances[instance].caller);
        let known = active.find(|&instance| self.instances[instance].call == call);
        known.or_else(|| Some(self.calls.get(&call)?.1)).unwrap_or_else(|| self.enter(call, None))
    }

    /// Makes an instance of a call, which `step` starts.
    fn enter(&mut self, call: usize, step: Option<u32>) -> usize {
        let Call { function, site, ref variables } = self.steps.calls[call];
        let site = site.map(|Step { call, scope, line }| (self.instance_of(call), scope, line));
        let (caller, site, instance) = (site.map(|(caller, ..)| caller), self.location(site), self.instances.len());
        // Two calls on one line must not become one.
        self.metadata.nodes[site].distinct = true;
        self.instances.push(Instance { call, caller, site });
        self.calls.insert(call, (step, instance));
        variables.iter().for_each(|&(variable, home)| self.declare(instance, variable, home));
        (0..).zip(self.bodies.of(function).ids).for_each(|(n, id)| self.declare(instance, id, Home::At(n * ID_BYTES)));
        instance
    }

    fn declare(&mut self, instance: usize, variable: NodeId, home: Home) {
        // A parameter stays in the function's own scope, which `location` would leave.
        let Instance { call, site, .. } = self.instances[instance];
        let scope = self.metadata.nodes[variable].link("scope").unwrap_or(self.steps.calls[call].function);
        let location = self.metadata.location(scope, 0, Some(site));
        let (offset, then) = match home {
            Home::At(offset) => (offset, ""),
            Home::Behind(offset) => (offset, ", DW_OP_deref"),
        };
        _ = writeln!(
            self.declarations,
            "  call void @llvm.dbg.declare(metadata ptr {FRAME_SLOT}, metadata {}, \
             metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, {offset}{then})){}",
            self.metadata.mention(variable),
            self.metadata.attachment(location)
        );
    }

    /// A scope for a later copy of some lines. LLVM would leave it out if it had no variable.
    fn scope_of_copy(&mut self, instance: usize, scope: NodeId, copy: u32) -> NodeId {
        if let Some(&known) = self.copied_scopes.get(&(instance, scope, copy)) {
            return known;
        }
        let nodes = &mut self.metadata.nodes;
        let own = nodes.add(inner_scope(nodes, self.bodies.scope(scope)));
        let variable = self.bodies.id_variable(nodes, ID_VARIABLES[0], own);
        self.declare(instance, variable, Home::At(0));
        self.copied_scopes.insert((instance, scope, copy), own);
        own
    }

    fn step(&mut self, number: u32, frame: &str) -> String {
        let store = format!("  store volatile ptr {frame}, ptr {FRAME_SLOT}{}\n", self.place.attachment);
        let line = self.steps.steps[number as usize].map(|Step { call, scope, line }| {
            let starts = self.calls.get(&call).is_none_or(|&(first, _)| first == Some(number));
            let instance = if starts { self.enter(call, Some(number)) } else { self.instance_of(call) };
            let copy = *self.copies.entry((instance, number)).and_modify(|copies| *copies += 1).or_default();
            (instance, if copy > 0 { self.scope_of_copy(instance, scope, copy) } else { scope }, line)
        });
        self.move_to(line);
        // Even a line without code then has an address for its breakpoint.
        let nothing = format!("  call void asm sideeffect \"nop\", \"\"(){}\n", self.place.attachment);
        store + &std::mem::take(&mut self.declarations) + &nothing
    }
}

impl Annotator for StepTable<'_> {
    fn function(&mut self, _: &Function) -> String {
        format!(" \"frame-pointer\"=\"all\" !dbg {}", self.metadata.mention(self.outer))
    }

    fn block(&mut self, f: &Function, block: Block) -> String {
        if block != Block::ENTRY {
            for edge in f[std::mem::replace(&mut self.block, block)].terminator.edges() {
                self.inherited.entry(edge.target).or_insert_with(|| self.place.clone());
            }
            self.place = self.inherited.get(&block).expect("blocks come in reverse postorder").clone();
            return String::new();
        }
        self.move_to(None);
        format!("  {FRAME_SLOT} = alloca ptr\n")
    }

    fn instruction(&mut self, f: &Function, inst: Value, name: &mut dyn FnMut(Value) -> String) -> Option<String> {
        Some(match Marker::of(f, inst)? {
            Marker::Step(number, frame) => self.step(number, &name(frame)),
            Marker::Global(variable, address) => {
                self.globals.push(variable);
                format!(
                    "  store atomic ptr {}, ptr @global{} monotonic, align 8{}\n",
                    name(address),
                    variable.0,
                    self.place.attachment
                )
            }
            marker => unreachable!("{marker:?} has become a step"),
        })
    }

    fn attachment(&self) -> &str {
        &self.place.attachment
    }

    fn finish(mut self: Box<Self>) -> String {
        let mut text = "declare void @llvm.dbg.declare(metadata, metadata, metadata)\n".to_owned();
        let mut all = Vec::new();
        for number in sorted_set(self.globals.iter().map(|variable| variable.0).collect()) {
            let variable = NodeId(number);
            let fields = [("var", Field::Node(variable)), ("expr", Field::text("!DIExpression(DW_OP_deref)"))];
            let placed = *all.push_mut(self.metadata.nodes.add(Node::new("DIGlobalVariableExpression", fields)));
            _ = writeln!(text, "@global{number} = internal global ptr null{}", self.metadata.attachment(placed));
        }
        let all = self.metadata.nodes.add(Node::list(all));
        let unit = self.metadata.nodes[self.outer].link("unit").expect("it was made with one");
        self.metadata.nodes[unit].fields.push(("globals".into(), Field::Node(all)));
        text + &self.metadata.print()
    }
}
