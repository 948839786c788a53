//! One file's functions and settings.
//!
//! | Setting | Is | Default |
//! |---|---|---|
//! | `run` | The steps, in order | |
//! | `facts` | Any of `small`, `disjoint`, `zero_offset`, `checked`, `local X Y Z`, `global X Y Z`, `argument INDEX VALUE` | None |
//! | `callees` | The functions that are no kernels | None |
//! | `isa` | The instruction set | `avx2` |
//! | `tile` | `LANES COLUMNS ROWS`, and perhaps `guards` and `whole group` | `8 1 1` |

use clforge_abi::signature::{KernelSignature, Parameter, ParameterKind};
use clforge_abi::{Facts, KnownArgument, Tile, Walk};
use clforge_codegen::Isa;
use clforge_ir::text::parse;
use clforge_ir::{Function, KernelDefinition, Module, Type};

pub struct Case<'t> {
    text: &'t str,
    pub functions: Vec<Function>,
    pub facts: Facts,
    pub isa: Isa,
    pub tile: Tile,
}

/// The items of a setting.
pub fn setting<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = &'t str> {
    let lists = text.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "));
    lists.flat_map(|list| list.split(", "))
}

/// An item's first word, and the numbers after it.
pub fn words(item: &str) -> (&str, Vec<u64>) {
    (item.split(' ').next().unwrap(), item.split(' ').filter_map(|word| word.parse().ok()).collect())
}

impl<'t> Case<'t> {
    pub fn new(text: &'t str) -> Self {
        let (mut facts, mut tile) = (Facts::default(), Tile { lanes: 8, ..Tile::SCALAR });
        for (name, numbers) in setting(text, "facts").map(words) {
            match (name, &numbers[..]) {
                ("small", []) => facts.small = true,
                ("disjoint", []) => facts.disjoint = true,
                ("zero_offset", []) => facts.zero_offset = true,
                ("checked", []) => facts.checked = true,
                ("local", &[x, y, z]) => facts.local_size = Some([x, y, z]),
                ("global", &[x, y, z]) => facts.global_size = Some([x, y, z]),
                ("argument", &[index, bits]) => {
                    facts.arguments.push(KnownArgument { index: index as usize, field: None, bits })
                }
                _ => panic!("`{name}` is no fact"),
            }
        }
        for item in setting(text, "tile") {
            match words(item).1[..] {
                [lanes, columns, rows] => {
                    (tile.lanes, tile.columns, tile.rows) = (lanes as u16, columns as u16, rows as u16)
                }
                _ if item == "guards" => tile.speculate = true,
                _ if item == "whole group" => tile.walk = Walk::WholeGroup,
                _ => panic!("`{item}` is no tile"),
            }
        }
        let isa = setting(text, "isa").next().map_or(Isa::Avx2, |name| Isa::named(name).unwrap());
        Self { text, functions: parse(text).unwrap_or_else(|error| panic!("{error}")), facts, isa, tile }
    }

    pub fn is_callee(&self, f: &Function) -> bool {
        setting(self.text, "callees").any(|name| name == &*f.name)
    }

    /// What the steps have said, or else the functions as they have left them.
    pub fn run(mut self) -> String {
        let mut said = String::new();
        self.check();
        for step in setting(self.text, "run") {
            said += &crate::steps::run(&mut self, step);
            self.check();
        }
        if said.is_empty() { self.functions.iter().map(Function::to_string).collect() } else { said }
    }

    /// Each function must verify, and its text must read back as itself.
    fn check(&self) {
        for f in &self.functions {
            f.verify().unwrap_or_else(|fault| panic!("{fault}"));
            let text = f.to_string();
            assert_eq!(parse(&text).unwrap_or_else(|error| panic!("{error} in {text}"))[0].to_string(), text);
        }
    }

    /// The functions as a program, in which each is a kernel.
    pub fn module(&self) -> Module {
        Module {
            functions: self.functions.iter().map(|f| (f.name.clone(), f.clone())).collect(),
            kernels: self.functions.iter().map(|f| KernelDefinition { signature: signature(f) }).collect(),
            files: vec!["line".into()],
            ..Module::default()
        }
    }
}

/// That of a kernel whose pointers are global.
pub fn signature(f: &Function) -> KernelSignature {
    let parameter = |(n, ty): (usize, Type)| Parameter {
        name: format!("argument{n}"),
        type_name: ty.to_string(),
        base_type_name: ty.to_string(),
        kind: if ty == Type::PTR { ParameterKind::Global } else { ParameterKind::Value { size: ty.bytes(), lanes: 1 } },
        is_const: false,
        is_restrict: false,
        is_volatile: false,
    };
    let parameters = f.params().iter().map(|&param| f[param].ty).enumerate().map(parameter).collect();
    KernelSignature { name: f.name.to_string(), parameters, ..KernelSignature::default() }
}
