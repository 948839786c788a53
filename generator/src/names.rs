//! The rules by which C names are taken apart and Rust names are made.

use heck::ToUpperCamelCase;

/// Whether `name` is a keyword of any edition of Rust.
fn is_keyword(name: &str) -> bool {
    name == "gen"
        || name == "_"
        || name.chars().all(|c| c.is_ascii_alphabetic()) && syn::parse_str::<syn::Ident>(name).is_err()
}

/// `name` as a Rust identifier.
pub fn to_rust_identifier(name: &str) -> String {
    if is_keyword(name) { format!("{name}_") } else { name.to_owned() }
}

/// Whether `text` is an identifier of C, in ASCII.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The function that `name` is, or is the type of, in any of the spellings that the headers have used.
pub fn function_of(name: &str) -> Option<&str> {
    let name = ["cl_api_", "pfn_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let name = ["_t", "_fn"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    name.strip_prefix("cl")?.starts_with(|c: char| c.is_ascii_uppercase()).then_some(name)
}

/// The newtype for a typedef: `cl_mem_flags` gives `MemFlags`.
pub fn newtype(typedef: &str) -> String {
    let name = typedef.strip_prefix("cl_").unwrap_or(typedef).to_upper_camel_case();
    let taken = ["Error", "UnknownName", "Option", "Result", "Self", "Query", "Family"].contains(&name.as_str());
    if taken || !name.starts_with(|c: char| c.is_ascii_alphabetic()) { format!("Cl{name}") } else { name }
}

/// A constant's name without `CL_` and the leading words that its typedef has too: `CL_MEM_READ_ONLY` gives `READ_ONLY`.
///
/// The result does not depend on the group's other members, so that a header update renames nothing.
pub fn member<'a>(typedef: &str, constant: &'a str) -> &'a str {
    let starts_well = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic());
    let mut name = constant.strip_prefix("CL_").filter(|rest| starts_well(rest)).unwrap_or(constant);
    let mut type_words = typedef.split('_').skip(1);
    while let Some((word, rest)) = name.split_once('_') {
        let only_vendor_left = !rest.contains('_') && typedef.ends_with(&format!("_{}", rest.to_lowercase()));
        if !starts_well(rest) || only_vendor_left || !type_words.any(|known| known.eq_ignore_ascii_case(word)) {
            break;
        }
        name = rest;
    }
    name
}

/// The vendor of an extension: `cl_khr_fp16` gives `khr`.
pub fn vendor(extension: &str) -> &str {
    extension.split('_').nth(1).unwrap_or_default()
}

/// A constant's name without the suffix of any of its extensions' vendors.
pub fn without_vendor<'a>(name: &'a str, extensions: &[String]) -> &'a str {
    match name.rsplit_once('_') {
        Some((stem, last)) if extensions.iter().any(|extension| vendor(extension).eq_ignore_ascii_case(last)) => stem,
        _ => name,
    }
}

/// A function's name without the suffix of any of its extensions' vendors: `clSVMAllocARM` gives `clSVMAlloc`.
pub fn function_without_vendor<'a>(name: &'a str, extensions: &[String]) -> &'a str {
    let stem = |extension: &String| {
        let (stem, suffix) = name.split_at_checked(name.len().checked_sub(vendor(extension).len())?)?;
        (suffix.starts_with(char::is_uppercase) && suffix.eq_ignore_ascii_case(vendor(extension))).then_some(stem)
    };
    extensions.iter().find_map(stem).unwrap_or(name)
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.all(|part| rest.split_once(part).map(|(_, after)| rest = after).is_some()) && rest.ends_with(last)
}
