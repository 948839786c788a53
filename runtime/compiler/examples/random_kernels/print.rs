//! Prints a case as OpenCL C.

use std::fmt::{self, Display, Formatter};

use crate::syntax::{Action, Case, Element, Expr, FIELDS, Home, Kind, Number, Scalar, Space, Statement, Type};

/// One program with all of these kernels, each named `k` and its seed.
pub fn program(cases: &[Case]) -> String {
    let field = |field: &crate::syntax::Field| match field.length {
        1 => format!("{} {};", field.ty, field.name),
        length => format!("{} {}[{length}];", field.ty, field.name),
    };
    let fields = list(FIELDS.iter().map(field), " ");
    format!("#pragma OPENCL FP_CONTRACT OFF\ntypedef struct {{ {fields} }} Record;\n\n{}", list(cases, "\n"))
}

fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.scalar).to_lowercase())?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Record => f.write_str("Record"),
        }
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Pointer(space, element) => write!(f, "{space} {element} *"),
        }
    }
}

fn literal(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Scalar::Double => format!("{:?}", f64::from_bits(bits)),
        Scalar::Int if bits < 1 << 31 => bits.to_string(),
        Scalar::Uint => format!("{bits}u"),
        Scalar::Ulong => format!("{bits}ul"),
        _ => format!("({}){bits:#x}", scalar.times(1)),
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let printer = Printer(self);
        let mut code = String::new();
        let texts: Vec<String> = (0..self.functions.len()).map(|number| printer.function(number)).collect();
        for (number, text) in texts.iter().enumerate() {
            if number == 0 || code.contains(&format!("k{}_f{number}(", self.seed)) {
                code.insert_str(0, text);
            }
        }
        writeln!(f, "// {:?}, scalar arguments {:?}", self.range, self.arguments)?;
        for (number, object) in self.objects.iter().enumerate() {
            match object.home {
                Home::Alias(other) => writeln!(f, "// a{number} is a{other}")?,
                Home::Function(_) if object.space == Space::Constant && mentions(&code, &printer.name(number)) => {
                    writeln!(f, "{}", printer.declaration(number))?;
                }
                _ => {}
            }
        }
        f.write_str(&code)
    }
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name)
}

struct Printer<'c>(&'c Case);

impl Printer<'_> {
    fn name(&self, number: usize) -> String {
        let object = &self.0.objects[number];
        let is_shared = object.space == Space::Constant && matches!(object.home, Home::Function(_));
        if is_shared { format!("k{}_a{number}", self.0.seed) } else { format!("a{number}") }
    }

    fn declaration(&self, number: usize) -> String {
        let object = &self.0.objects[number];
        let declared = format!("{} {} {}[{}]", object.space, object.element, self.name(number), object.length);
        let value = |ty: Number, offset: usize| {
            let lane = |n| literal(ty.scalar, self.0.initial(number, offset + n * ty.scalar.bytes(), ty.scalar));
            if ty.lanes == 1 { lane(0) } else { format!("({ty})({})", list((0..ty.lanes).map(lane), ", ")) }
        };
        let element = |start: usize| match object.element {
            Element::Number(ty) => value(ty, start),
            Element::Record => {
                let fields = FIELDS.iter().map(|field| {
                    let all = list(
                        (0..field.length).map(|n| value(field.ty, start + field.offset + n * field.ty.bytes())),
                        ", ",
                    );
                    if field.length > 1 { format!("{{{all}}}") } else { all }
                });
                format!("{{{}}}", list(fields, ", "))
            }
        };
        match object.space {
            Space::Local => format!("{declared};"),
            _ => format!(
                "{declared} = {{{}}};",
                list((0..object.length).map(|n| element(n * object.element.bytes())), ", ")
            ),
        }
    }

    fn function(&self, number: usize) -> String {
        let (case, function) = (self.0, &self.0.functions[number]);
        let body = self.block(&function.body, 1);
        let (mut parameters, mut declarations) = (Vec::new(), Vec::new());
        for (n, object) in case.objects.iter().enumerate() {
            match (object.home, object.space) {
                (Home::Function(_), Space::Constant) => {}
                (Home::Function(owner), _) => {
                    declarations
                        .extend((owner == number && mentions(&body, &self.name(n))).then(|| self.declaration(n)));
                }
                _ if number > 0 => {}
                (_, Space::Private) => parameters.push(format!("{} a{n}", object.element)),
                (_, space) => parameters.push(format!("{space} {} *a{n}", object.element)),
            }
        }
        for (n, &variable) in function.variables.iter().enumerate() {
            let declared = format!("{} v{variable}", case.variables[variable]);
            if n < function.parameters {
                parameters.push(declared);
            } else if mentions(&body, &format!("v{variable}")) {
                declarations.push(declared + ";");
            }
        }
        let head = match function.returns {
            Some(ty) => format!("{ty} k{}_f{number}", case.seed),
            None => format!("kernel void k{}", case.seed),
        };
        let declarations = list(declarations.iter().map(|line| format!("  {line}\n")), "");
        format!("{head}({}) {{\n{declarations}{body}}}\n", parameters.join(", "))
    }

    fn block(&self, statements: &[Statement], depth: usize) -> String {
        list(
            statements.iter().map(|statement| format!("{}{}\n", "  ".repeat(depth), self.statement(statement, depth))),
            "",
        )
    }

    fn statement(&self, statement: &Statement, depth: usize) -> String {
        let (e, indent) = (self.all(&statement.exprs), "  ".repeat(depth));
        let body = |n: usize| format!("{{\n{}{indent}}}", self.block(&statement.bodies[n], depth + 1));
        match &statement.action {
            Action::Assign(variable) => format!("v{variable} = {};", e[0]),
            Action::Store(None) => format!("*{} = {};", e[0], e[1]),
            Action::Store(Some(lane)) => format!("(*{}).s{lane:x} = {};", e[0], e[1]),
            Action::Copy => format!("*{} = *{};", e[0], e[1]),
            Action::Atomic(name, None) => format!("{name}({}, {});", e[0], e[1]),
            Action::Atomic(name, Some(old)) => format!("v{old} = {name}({}, {});", e[0], e[1]),
            Action::If if statement.bodies[1].is_empty() => format!("if ({}) {}", e[0], body(0)),
            Action::If => format!("if ({}) {} else {}", e[0], body(0), body(1)),
            Action::Loop { counter, tests_first: true } => {
                format!("for (v{counter} = {}; {}; v{counter} = {}) {}", e[0], e[1], e[2], body(0))
            }
            Action::Loop { counter, tests_first: false } => {
                format!("v{counter} = {}; do {} while (v{counter} = {}, {});", e[0], body(0), e[2], e[1])
            }
            Action::Switch(cases) => {
                let labels = cases.iter().map(|case| format!("case {case}")).chain(["default".into()]);
                let arms = labels.enumerate().map(|(n, label)| format!("{indent}{label}: {}\n", body(n)));
                format!("switch ({}) {{\n{}{indent}}}", e[0], list(arms, ""))
            }
            Action::Break => "break;".into(),
            Action::Continue => "continue;".into(),
            Action::Return => format!("return {};", e.concat()),
            Action::Label(label) => format!("label{label}:;"),
            Action::Goto(label) => format!("goto label{label};"),
            Action::Barrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".into(),
            Action::Collective(name, result) if name.ends_with("broadcast") => {
                format!("v{result} = {name}({}, 0);", e[0])
            }
            Action::Collective(name, result) => format!("v{result} = {name}({});", e[0]),
            Action::Call { function, result } => format!("v{result} = k{}_f{function}({});", self.0.seed, e.join(", ")),
        }
    }

    fn all(&self, exprs: &[Expr]) -> Vec<String> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// The text binds at least as tightly as a cast.
    fn expr(&self, expr: &Expr) -> String {
        let (a, ty) = (self.all(&expr.args), expr.ty);
        let is_promoted = matches!(ty, Type::Number(number) if number.lanes == 1 && number.bytes() < 4);
        let narrowed = |text: String| if is_promoted { format!("({ty})({text})") } else { format!("({text})") };
        match &expr.kind {
            Kind::Constant(bits) if ty.number().lanes == 1 => literal(ty.number().scalar, *bits),
            Kind::Constant(bits) => format!("({ty})({})", literal(ty.number().scalar, *bits)),
            Kind::Variable(variable) => format!("v{variable}"),
            Kind::Id(name, dimension) => format!("{name}({dimension})"),
            &Kind::Address(number) => {
                let object = &self.0.objects[number];
                let is_by_value = (object.home, object.space) == (Home::Parameter, Space::Private);
                format!("{}{}", if is_by_value { "&" } else { "" }, self.name(number))
            }
            Kind::Offset => format!("({} + {})", a[0], a[1]),
            &Kind::Field(n) => format!("{}({})->{}", if FIELDS[n].length > 1 { "" } else { "&" }, a[0], FIELDS[n].name),
            Kind::Recast => format!("({ty}){}", a[0]),
            Kind::Load => format!("*{}", a[0]),
            Kind::Operator(operator) | Kind::Test(operator) => narrowed(format!("{} {operator} {}", a[0], a[1])),
            Kind::Choose => narrowed(format!("{} ? {} : {}", a[0], a[1], a[2])),
            Kind::Builtin(name) => format!("{name}({})", a.join(", ")),
            Kind::Convert if expr.args[0].ty.number().scalar.is_float() && !ty.number().scalar.is_float() => {
                format!("convert_{ty}_sat({})", a[0])
            }
            Kind::Convert if ty.number().lanes > 1 => format!("convert_{ty}({})", a[0]),
            Kind::Convert => format!("({ty}){}", a[0]),
            Kind::Reinterpret => format!("as_{ty}({})", a[0]),
            Kind::Compose => format!("({ty})({})", a.join(", ")),
            Kind::Swizzle(lanes) => format!("({}).s{}", a[0], list(lanes.iter().map(|lane| format!("{lane:x}")), "")),
        }
    }
}
