//! Everything that is known about one set of headers. Each emitter is a function of the [`Model`] alone.

use crate::call::Call;
use crate::ctype::{CType, Definition, Record, Signature, Types};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::fmt;

/// The typedef of packed version numbers.
pub const VERSION_TYPE: &str = "cl_version";
/// The typedef of the ICD dispatch table.
pub const DISPATCH_TYPE: &str = "cl_icd_dispatch";

/// The classified contents of a set of headers. Lists keep the headers' order.
#[derive(Clone, Debug)]
pub struct Model {
    /// Every OpenCL version that the headers can target, oldest first.
    pub versions: Vec<Version>,
    /// Every constant, errors included.
    pub constants: Vec<Constant>,
    /// Sorted by name.
    pub groups: Vec<Group>,
    pub queries: Vec<Query>,
    /// Members of a query family whose result type is not known.
    pub untyped: Vec<String>,
    pub types: Types,
    /// Where each type is declared. Stand-ins for what the headers leave undeclared have no entry.
    pub type_origins: BTreeMap<String, Origin>,
    pub functions: Vec<Function>,
    /// What each of `functions` means, in the same order.
    pub calls: Vec<Call>,
    /// Sorted by name.
    pub property_lists: Vec<PropertyList>,
    pub extensions: Vec<Extension>,
    pub skipped: Vec<Skipped>,
    /// Constants that count as errors for no better reason than the comment above them.
    pub unconfirmed_errors: Vec<String>,
}

/// A version of OpenCL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u8, pub u8);

impl Version {
    pub const FIRST: Self = Self(1, 0);

    /// The macro that the headers define for this version, which is also the generated crate's feature.
    pub fn macro_name(self) -> String {
        format!("CL_VERSION_{}_{}", self.0, self.1)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// Where a name comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub header: String,
    /// The core version that added it.
    pub version: Option<Version>,
    /// The extensions that provide it.
    pub extensions: Vec<String>,
    /// The lowest target version at which the headers declare it, if not at all of them.
    pub requires: Option<Version>,
    /// Whether it needs `CL_ENABLE_BETA_EXTENSIONS`.
    pub beta: bool,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.map(|version| format!("OpenCL {version}"));
        let sources: Vec<_> = version.into_iter().chain(self.extensions.iter().cloned()).collect();
        let sources = if sources.is_empty() { &self.header } else { &sources.join(", ") };
        write!(f, "{sources}{}", if self.beta { " (beta)" } else { "" })
    }
}

/// The value of a constant, as the C compiler evaluates it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Integer(i128),
    /// The bits of a `double`, so that every NaN and infinity compares and stores exactly.
    Float(u64),
    Text(String),
}

impl Value {
    pub fn integer(&self) -> Option<i128> {
        if let Self::Integer(value) = self { Some(*value) } else { None }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value @ 0x100..) => write!(f, "0x{value:04X}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

/// How a constant's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// Four or more hexadecimal digits, as Khronos writes the values that it hands out from its registry.
    Enumerant,
    /// A minus sign and digits.
    Negative,
    Shift,
    Other,
}

/// What a constant is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An error code, or `CL_SUCCESS`.
    Error,
    /// A member of its groups.
    Member,
    /// Anything else: a limit, a size, the end of a list, an extension's name.
    Plain,
}

/// A `#define` that has a value.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub value: Value,
    /// The value on targets with 32-bit pointers, where that differs.
    pub value_32: Option<i128>,
    /// The type that the API takes or returns it as.
    pub c_type: String,
    pub spelling: Spelling,
    pub role: Role,
    /// The typedefs that it is a value of, the main one first.
    pub groups: Vec<String>,
    /// Its other names.
    pub aliases: Vec<String>,
    /// The name to prefer, if that is one of the aliases.
    pub alias_of: Option<String>,
    /// What a query or an error means, as a sentence. Prose here is plain text with `code` in backticks.
    pub meaning: Option<String>,
    /// What usually leads to an error.
    pub causes: Option<String>,
    pub origin: Origin,
}

/// An enum or a set of flags.
#[derive(Clone, Debug)]
pub struct Group {
    /// Its typedef.
    pub name: String,
    pub is_flags: bool,
    /// The `clGet*Info` functions that take its members. A group that has any is a query family.
    pub functions: Vec<String>,
    /// Indices into [`Model::constants`]. The name to prefer for a value comes before its others.
    pub members: Vec<usize>,
}

/// How many elements a query's data has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    One,
    Exactly(usize),
    Any,
}

/// The type of a query's result or input. `char[]` is a string that ends with NUL.
#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    pub element: CType,
    pub count: Count,
}

impl DataType {
    pub fn is_string(&self) -> bool {
        self.count == Count::Any && self.element.name() == Some("char")
    }

    /// Whether this is a property list, in which every other element is a value rather than a name.
    pub fn is_property_list(&self) -> bool {
        self.count == Count::Any && self.element.name().is_some_and(|name| name.contains("_propert"))
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            Count::One => write!(f, "{}", self.element),
            Count::Exactly(length) => write!(f, "{}[{length}]", self.element),
            Count::Any => write!(f, "{}[]", self.element),
        }
    }
}

/// A `param_name` of a `clGet*Info` function, with its types.
#[derive(Clone, Debug)]
pub struct Query {
    /// An index into [`Model::constants`].
    pub constant: usize,
    /// The group that it is a query of.
    pub family: String,
    pub function: String,
    pub result: DataType,
    pub input: Option<DataType>,
    /// The group that names the values of the result's elements.
    pub values: Option<String>,
    /// Whether the result is a handle or a pointer that may be null.
    pub nullable: bool,
    /// For a result that is pointers to the caller's own memory, the query that gives the size of each.
    pub sizes: Option<String>,
}

impl Query {
    /// The result, with the group of its values in the place of a plain integer.
    pub fn named_result(&self) -> DataType {
        let element = self.values.as_deref().map_or_else(|| self.result.element.clone(), CType::named);
        DataType { element, count: self.result.count }
    }
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub signature: Signature,
    pub origin: Origin,
    /// If the headers mark it as deprecated, the last version in which it was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_version: Option<Version>,
}

impl Function {
    /// Whether this is one of the `clGet*Info` functions.
    pub fn is_info_getter(&self) -> bool {
        self.name.starts_with("clGet") && self.name.trim_end_matches(|c: char| c.is_ascii_uppercase()).ends_with("Info")
    }
}

/// An extension that the headers name.
#[derive(Clone, Debug)]
pub struct Extension {
    pub name: String,
    pub origin: Origin,
    /// Its own major, minor and patch number.
    pub revision: Option<[u32; 3]>,
    /// It needs all the names of any one of these lists. A name is an extension's, or such as `CL_VERSION_1_2`.
    pub depends: Vec<Vec<String>>,
    /// The version of OpenCL that took it in, such as `CL_VERSION_2_1`.
    pub promoted_to: Option<String>,
    /// The extension or version that made it obsolete.
    pub obsoleted_by: Option<String>,
}

impl Extension {
    /// An extension of which no more is known than where it stands.
    pub fn new(name: &str, origin: Origin) -> Self {
        Self { name: name.into(), origin, revision: None, depends: Vec::new(), promoted_to: None, obsoleted_by: None }
    }
}

/// An array in which each key is followed by its value, and which a key of 0 ends.
#[derive(Clone, Debug)]
pub struct PropertyList {
    /// The typedef of its elements.
    pub name: String,
    pub keys: Vec<Key>,
}

/// A key of a [`PropertyList`].
#[derive(Clone, Debug)]
pub struct Key {
    /// An index into [`Model::constants`].
    pub constant: usize,
    /// The type of its value. That is the list's own type where no better one is known.
    pub value: CType,
    /// For a key that takes any number of values, the constant that follows the last, as an index.
    pub end: Option<usize>,
}

/// A `#define` that is not a constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub header: String,
    pub reason: String,
}

impl Model {
    /// The error codes, with the name to prefer for a value before its others.
    pub fn errors(&self) -> Vec<&Constant> {
        let mut errors: Vec<_> = self.constants.iter().filter(|constant| constant.role == Role::Error).collect();
        errors.sort_by_key(|error| error.alias_of.is_some());
        errors
    }

    pub fn members<'a>(&'a self, group: &'a Group) -> impl DoubleEndedIterator<Item = &'a Constant> {
        group.members.iter().map(|&index| &self.constants[index])
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.binary_search_by(|group| group.name.as_str().cmp(name)).ok().map(|index| &self.groups[index])
    }

    pub fn constant(&self, name: &str) -> Option<&Constant> {
        self.constants.iter().find(|constant| constant.name == name)
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// Each function with what it means.
    pub fn functions_with_calls(&self) -> impl Iterator<Item = (&Function, &Call)> {
        self.functions.iter().zip(&self.calls)
    }

    pub fn property_list(&self, name: &str) -> Option<&PropertyList> {
        self.property_lists.iter().find(|list| list.name == name)
    }

    pub fn queries_of<'a>(&'a self, family: &'a Group) -> impl Iterator<Item = &'a Query> {
        self.queries.iter().filter(|query| query.family == family.name)
    }

    /// The members of a family in the headers' order, each with its query if that is typed.
    pub fn members_with_queries<'a>(
        &'a self,
        family: &'a Group,
    ) -> impl Iterator<Item = (&'a Constant, Option<&'a Query>)> {
        let queries: HashMap<_, _> = self.queries_of(family).map(|query| (query.constant, query)).collect();
        let mut members = family.members.clone();
        members.sort_unstable();
        members.into_iter().map(move |index| (&self.constants[index], queries.get(&index).copied()))
    }

    /// The ICD dispatch table, which the headers have had since 2020.
    pub fn dispatch(&self) -> Option<&Record> {
        if let Definition::Record(table) = self.types.resolve(DISPATCH_TYPE)? { Some(table) } else { None }
    }

    /// The functions that retain and release a kind of object. The core header comes first, so its own win.
    pub fn reference_counters(&self, handle: &str) -> Option<(&Function, &Function)> {
        let takes_only = |function: &Function| matches!(&function.signature.parameters[..], [only] if only.ty.name() == Some(handle));
        let find = |prefix| self.functions.iter().find(|it| it.name.starts_with(prefix) && takes_only(it));
        self.types.is_handle(handle).then(|| find("clRetain").zip(find("clRelease")))?
    }

    /// The index of a function in the ICD dispatch table.
    pub fn slot(&self, function: &str) -> Option<usize> {
        self.dispatch()?.fields.iter().position(|slot| slot.name == function)
    }

    /// The widths of the minor and patch numbers in a `cl_version`, if the headers have that type.
    pub fn version_bits(&self) -> Option<[u32; 2]> {
        let bits =
            |name| u32::try_from(self.constant(name)?.value.integer()?).ok().filter(|&bits| bits < u32::BITS / 2);
        Some([bits("CL_VERSION_MINOR_BITS")?, bits("CL_VERSION_PATCH_BITS")?])
    }

    pub fn families(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| !group.functions.is_empty())
    }

    /// The newest version that the headers can target.
    pub fn version(&self) -> Version {
        self.versions.last().copied().unwrap_or(Version::FIRST)
    }

    /// The counts of what was found, as one line.
    pub fn summary(&self) -> String {
        let errors = self.errors().len();
        format!(
            "OpenCL {}: {} constants, {errors} error codes, {} enums and flag sets, {} typed queries ({} untyped), \
             {} functions, {} extensions, {} defines skipped",
            self.version(),
            self.constants.len() - errors,
            self.groups.len(),
            self.queries.len(),
            self.untyped.len(),
            self.functions.len(),
            self.extensions.len(),
            self.skipped.len(),
        )
    }
}
