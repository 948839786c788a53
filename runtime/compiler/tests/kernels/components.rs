//! Random kernels on wide vector types must give the same bits with their components packed as one at a time.

use clforge_compiler::abi::{Facts, Plan, Tile, Variant};
use clforge_compiler::launch::{Argument, Launch, ThisThread};
use fastrand::Rng;

use crate::{Fenced, kernel, noise, range};

const KERNELS: u64 = 21;

struct Writer {
    random: Rng,
    element: &'static str,
    width: usize,
}

impl Writer {
    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.random.usize(..options.len())]
    }

    fn component(&mut self) -> String {
        format!("{:x}", self.random.usize(..self.width))
    }

    fn expression(&mut self, depth: u32) -> String {
        let (width, is_float) = (self.width, matches!(self.element, "float" | "double"));
        if depth == 0 {
            return match self.random.u32(..24) {
                0 => format!("(T)({})", (0..width).map(|n| n.to_string()).collect::<Vec<_>>().join(", ")),
                1 => "(T)(n)".into(),
                2 | 3 => format!("vload{width}(0, p + {})", self.random.u32(..20)),
                _ => self.pick(&["a", "b", "c"]).into(),
            };
        }
        let [x, y] = [(); 2].map(|()| self.expression(depth - 1));
        match self.random.u32(..24) {
            0 => format!("({x}).s{}", (0..width).map(|_| self.component()).collect::<String>()),
            1 => format!("(T)(({x}).hi, ({y}).even)"),
            2 => format!("select({x}, {y}, a < b)"),
            3 => format!(
                "{}({x}, {y})",
                self.pick(if is_float { &["fmin", "copysign"] } else { &["rotate", "add_sat"] })
            ),
            4 => format!("CAT(convert_, T)(convert_{}{width}({x}))", self.pick(&["short", "float", "ulong"])),
            _ => format!(
                "({x} {} {y})",
                self.pick(if is_float { &["+", "-", "*", "/"] } else { &["+", "*", "^", ">>"] })
            ),
        }
    }

    fn statements(&mut self, count: usize, depth: u32) -> String {
        let statement = |_| {
            let (variable, value) = (self.pick(&["a", "b", "c"]), self.expression(2));
            match self.random.u32(..if depth == 0 { 8 } else { 11 }) {
                0 => format!("{variable}.s{} = ({value}).s{};", self.component(), self.component()),
                1 => format!("vstore{}({value}, 0, p + {});", self.width, self.random.u32(..20)),
                2 => {
                    format!("p[3] = {};", (0..self.width).map(|n| format!("c.s{n:x}")).collect::<Vec<_>>().join(" + "))
                }
                8 => {
                    format!("if ({}({value} < a)) {{ {} }}", self.pick(&["any", "all"]), self.statements(2, depth - 1))
                }
                9 | 10 => format!("for (int i = 0; i < n; i++) {{ {} }}", self.statements(3, depth - 1)),
                _ => format!("{variable} += {value};"),
            }
        };
        (0..count).map(statement).collect::<Vec<_>>().join("\n")
    }
}

#[test]
fn packing_changes_no_bit() {
    let types = [("uint", 16), ("float", 4), ("uchar", 16), ("long", 8), ("double", 4), ("short", 8), ("float", 16)];
    let mut packed = 0;
    for (seed, (element, width)) in (0..KERNELS).zip(types.into_iter().cycle()) {
        let body = Writer { random: Rng::with_seed(seed), element, width }.statements(6, 2);
        let source = format!(
            "#define T {element}{width}\n#define JOIN(x, y) x##y\n#define CAT(x, y) JOIN(x, y)
            kernel void k(global {element} *p, int n) {{
                p += 64 * get_global_id(0);
                T a = vload{width}(0, p), b = vload{width}(1, p), c = vload{width}(2, p);
                {body}
                vstore{width}(a, 1, p); vstore{width}(b, 2, p); vstore{width}(c, 3, p);
            }}"
        );
        let kernel = kernel(&source);
        let variants = [Plan::Quick, Plan::Tile(Tile::SCALAR)].map(|plan| Variant { plan, facts: Facts::default() });
        let [alone, together] = variants.each_ref().map(|variant| {
            let (data, n) = (Fenced::new(&noise(128 * 8)), 3u32.to_ne_bytes());
            let launch = Launch::new(&kernel, &range([8, 1], [4, 1]), [data.argument(), Argument::Value(&n)]);
            // SAFETY: each work-item keeps within 64 elements of its own.
            unsafe { launch.run_code(&kernel.code(variant).unwrap(), &ThisThread) }.unwrap();
            data.words().to_vec()
        });
        assert!(alone == together, "{source}");
        packed += u64::from(kernel.code(&variants[1]).unwrap().compiled.report.contains("side by side"));
    }
    assert!(4 * packed > KERNELS, "only {packed} kernels were packed");
}
