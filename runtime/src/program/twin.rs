//! Describes kernels' parameters where asking for the descriptions breaks the build.
//!
//! NVIDIA's assembler refuses the description of a kernel without parameters, and any with a name that is not ASCII.
//! So the program is built without descriptions, and they come from a twin, which never runs. In the twin, every
//! kernel has a parameter and all names are ASCII.

use super::Recipe;
use super::build::{DESCRIBE_PARAMETERS, build_as_given};
use crate::{Context, Device, Kernel, Parameter, Program, Result};

/// Stands in the twin, with a code point of [`DIGITS`] hexadecimal digits after it, for a character beyond ASCII.
const ESCAPE: &str = "clforge_unicode_";
const DIGITS: usize = 6;

/// Builds the program and its twin.
pub(super) fn build(context: &Context, devices: &[Device], recipe: Recipe) -> Result<Program> {
    let undescribed = Recipe { text: recipe.text.clone(), options: recipe.options.replace(DESCRIBE_PARAMETERS, "") };
    let (program, mut text) = (build_as_given(context, devices, undescribed)?, String::new());
    for name in program.kernel_names()?.split_terminator(';') {
        if Kernel::new(&program, name)?.num_args()? == 0 {
            text += &format!("#define {name}(nothing_) {name}(int clforge_unused)\n");
        }
    }
    let described = Recipe { text: escape(&(text + &recipe.text)), options: recipe.options + " -w" };
    let _ = program.0.twin.set(build_as_given(context, devices, described)?);
    Ok(program)
}

impl Program {
    /// A kernel's parameters as the twin describes them, if there is a twin.
    pub(crate) fn parameters_from_twin(&self, kernel: &str) -> Result<Option<Vec<Parameter>>> {
        let Some(twin) = self.0.twin.get() else { return Ok(None) };
        let restore = |parameter: &Parameter| Parameter {
            name: unescape(&parameter.name),
            type_name: unescape(&parameter.type_name),
            ..*parameter
        };
        Ok(Kernel::new(twin, &escape(kernel))?.parameters().map(|parameters| parameters.iter().map(restore).collect()))
    }
}

/// The text with all its names in ASCII. The names of included files stay.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for line in text.split_inclusive('\n') {
        let includes = line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with("include"));
        for character in line.chars() {
            if includes || character.is_ascii() || character.is_whitespace() {
                escaped.push(character);
            } else {
                escaped += &format!("{ESCAPE}{:0DIGITS$x}", u32::from(character));
            }
        }
    }
    escaped
}

fn unescape(name: &str) -> String {
    let restore = |piece: &str| {
        let (digits, rest) = piece.split_at_checked(DIGITS)?;
        Some(format!("{}{rest}", char::from_u32(u32::from_str_radix(digits, 16).ok()?)?))
    };
    let mut pieces = name.split(ESCAPE);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |name, piece| name + &restore(piece).unwrap_or_else(|| format!("{ESCAPE}{piece}")))
}

#[cfg(all(test, feature = "cpu", target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_twin_in_ascii_describes_the_parameters_by_their_true_names() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("é.h"), "#define ONE 1").unwrap();
        let text = "#include \"é.h\"
            typedef int maß; // ✓
            kernel void none(void) {}
            kernel void k(global maß *größe, int 数) { *größe = 数 + ONE; }";
        let recipe =
            Recipe { text: text.into(), options: format!("{DESCRIBE_PARAMETERS} -I {}", folder.path().display()) };
        let device = Device::built_in()?;
        let program = build(&Context::new(&device)?, &[device], recipe)?;

        let declarations = |parameters: &[Parameter]| parameters.iter().map(Parameter::to_string).collect::<Vec<_>>();
        let twin = program.0.twin.get().unwrap();
        assert!(declarations(Kernel::new(twin, "k")?.parameters().unwrap()).concat().is_ascii());
        assert_eq!(Kernel::new(twin, "none")?.num_args()?, 1);
        assert_eq!(declarations(&program.parameters_from_twin("k")?.unwrap()), ["global maß* größe", "int 数"]);
        Ok(())
    }
}
