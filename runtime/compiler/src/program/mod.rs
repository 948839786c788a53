//! Programs: objects, libraries and executables.
//!
//! A program of any type is a list of translated sources. Linking joins the lists and checks the whole; machine code is
//! made later, for one kernel at a time.

mod binary;
mod debugging;
mod executable;
mod kernel;
mod keys;
mod migration;
mod outline;
mod prebuilt;
mod translation;
mod units;

use std::sync::{Arc, OnceLock};

pub use binary::{binary_notes, with_binary_notes};
use clforge_abi::Variant;
use clforge_exec::runtime::Urgency;
use clforge_exec::threads::cores;
use clforge_frontend::{Appendix, Header, Options, Source};
use clforge_ir::{Error, ErrorKind, Result, is_switched_on};
use executable::Executable;
pub use kernel::Kernel;
use prebuilt::Prebuilt;
use serde::{Deserialize, Serialize};
pub use translation::expect_build;
use units::Units;

/// The most kernels that are compiled before the host has asked for them, and the instructions after which no more are.
const GUESSED_KERNELS: usize = 8;
const GUESSED_SIZE: u64 = 2_000;

/// How far a program has come.
// Program binaries store the position of a variant, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryType {
    /// Compiled, but not linked.
    Object,
    /// Linked with `-create-library`, for use in further links.
    Library,
    /// Ready to give kernels.
    Executable,
}

/// The result of a build, a compilation or a link. It never changes, and clones share it.
#[derive(Clone)]
pub struct Program(Arc<Contents>);

struct Contents {
    binary_type: BinaryType,
    units: Arc<Units>,
    log: String,
    executable: Option<Executable>,
    binary: OnceLock<Arc<[u8]>>,
}

impl Program {
    /// Compiles one source and links it into an executable.
    pub fn build(source: Source, options: &Options) -> Result<Self> {
        let unit = translation::translate(source, options, &[])?;
        Self::executable(Units::new(vec![unit.ir.into()]), None, unit.log, options)
    }

    /// Compiles one source to an object. Of headers with the same name, the first counts.
    pub fn compile(source: Source, options: &Options, headers: &[Header]) -> Result<Self> {
        let unit = translation::translate(source, options, headers)?;
        Ok(Self::new(BinaryType::Object, Units::new(vec![unit.ir.into()]), unit.log, None))
    }

    /// Links objects and libraries into an executable, or into a library if the options say so.
    pub fn link(parts: &[Self], options: &Options) -> Result<Self> {
        if parts.iter().any(|part| part.binary_type() == BinaryType::Executable) {
            return Err(Error::new(ErrorKind::Link, "an executable cannot be linked again"));
        }
        let units = Units::new(parts.iter().flat_map(|part| part.0.units.texts()).cloned().collect());
        if !options.creates_library() {
            return Self::executable(units, None, String::new(), options);
        }
        units.check_library()?;
        Ok(Self::new(BinaryType::Library, units, String::new(), None))
    }

    /// Opens what [`to_binary`](Self::to_binary) gave, on any machine and in this or an earlier release.
    pub fn from_binary(bytes: &[u8]) -> Result<Self> {
        let (binary_type, units, prebuilt) = binary::open(bytes)?;
        let executable =
            (binary_type == BinaryType::Executable).then(|| Executable::new(&units, prebuilt, &Options::default()));
        let executable = executable.transpose().map_err(|error| Error { kind: ErrorKind::InvalidBinary, ..error })?;
        let program = Self::new(binary_type, units, String::new(), executable);
        program.0.binary.get_or_init(|| bytes.into());
        Ok(program)
    }

    /// An executable of the same code with its own program-scope variables. The program may be of any type.
    pub fn rebuild(&self, options: &Options) -> Result<Self> {
        let prebuilt = self.0.executable.as_ref().and_then(|executable| executable.prebuilt.clone());
        Self::executable(self.0.units.clone(), prebuilt, String::new(), options)
    }

    /// The program as bytes to keep. For an executable, the first call compiles every kernel.
    pub fn to_binary(&self) -> Result<Arc<[u8]>> {
        if let Some(bytes) = self.0.binary.get() {
            return Ok(bytes.clone());
        }
        let prebuilt = self.0.executable.as_ref().map(Executable::prebuild).transpose()?;
        let bytes = binary::seal(self.binary_type(), &self.0.units, prebuilt.as_ref())?;
        Ok(self.0.binary.get_or_init(|| bytes.into()).clone())
    }

    /// Whether this is an object, a library or an executable.
    pub fn binary_type(&self) -> BinaryType {
        self.0.binary_type
    }

    /// The warnings, and the vectorisation report if it was asked for.
    pub fn log(&self) -> &str {
        &self.0.log
    }

    /// The kernels of an executable, in the order of the source. Other programs have none.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel> + use<> {
        self.0.executable.iter().flat_map(|executable| executable.kernels().to_vec()).collect::<Vec<_>>().into_iter()
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        self.0.executable.as_ref()?.kernels().iter().find(|kernel| kernel.name() == name).cloned()
    }

    /// Starts to compile a new executable's first kernels in the background, if there is a core to spare for that.
    pub fn prefetch(&self) {
        let Some(executable) = self.0.executable.as_ref().filter(|_| self.0.units.is_read() && cores() > 1) else {
            return;
        };
        let mut size = 0;
        for kernel in executable.kernels().iter().take(GUESSED_KERNELS) {
            kernel.prefetch(Urgency::Guess);
            size += kernel.outline().size;
            if size > GUESSED_SIZE {
                break;
            }
        }
    }

    /// The bytes that an executable's program-scope variables take.
    pub fn global_variable_size(&self) -> usize {
        self.0.executable.as_ref().map_or(0, |executable| executable.interface.globals.size())
    }

    /// The LLVM IR of each source, as our own passes receive it.
    pub fn front_end_ir(&self) -> String {
        self.0.units.texts().iter().map(|text| Appendix::strip(text)).collect::<Vec<_>>().join("\n")
    }

    fn new(binary_type: BinaryType, units: Arc<Units>, log: String, executable: Option<Executable>) -> Self {
        Self(Arc::new(Contents { binary_type, units, log, executable, binary: OnceLock::new() }))
    }

    fn executable(
        units: Arc<Units>,
        prebuilt: Option<Arc<Prebuilt>>,
        mut log: String,
        options: &Options,
    ) -> Result<Self> {
        let after_warnings = |error: Error| Error { log: log.clone() + &error.log, ..error };
        let executable = Executable::new(&units, prebuilt, options).map_err(after_warnings)?;
        if options.report || is_switched_on("CLFORGE_REPORT") {
            let reports =
                executable.kernels().iter().map(|kernel| kernel.report(&Variant::typical(kernel.signature())));
            log += &reports.collect::<Result<String>>().map_err(after_warnings)?;
        }
        Ok(Self::new(BinaryType::Executable, units, log, Some(executable)))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:?} ", self.binary_type())?;
        formatter.debug_list().entries(self.kernels()).finish()
    }
}
