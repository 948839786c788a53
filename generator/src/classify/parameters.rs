//! Works out how a function uses each parameter, from the conventions of the headers' names and types.
//!
//! ```c
//! cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type,
//!                       cl_uint num_entries,     // a count, of the pointers that follow it
//!                       cl_device_id *devices,   // a listing, since the next parameter…
//!                       cl_uint *num_devices);   // …is a pointer to a count
//! ```

use crate::call::{Direction, Length, Purpose, Usage};
use crate::ctype::{CType, Parameter};
use crate::facts::{Correction, Facts};
use crate::model::{Function, Model};

/// The use of each of a function's parameters.
pub fn classify(model: &Model, facts: &Facts, function: &Function) -> Vec<Usage> {
    let parameters = &function.signature.parameters;
    let site = |index| Site { model, function, index, parameter: &parameters[index] };
    let mut usages: Vec<_> = (0..parameters.len()).map(|index| site(index).corrected(facts)).collect();
    // The size of a command's memory is the size of the command too, so it is more than a count.
    let is_counted = |usage: &&Usage| !matches!(usage.purpose, Purpose::Memory | Purpose::HostMemory);
    let counts: Vec<_> = usages.iter().filter(is_counted).filter_map(|usage| usage.counted_by()).collect();
    let is_count: Vec<_> = parameters.iter().map(|parameter| counts.contains(&parameter.name.as_str())).collect();
    for (usage, _) in usages.iter_mut().zip(is_count).filter(|(_, is_count)| *is_count) {
        usage.purpose = Purpose::Count;
    }
    usages
}

/// The typedef of the property list that a parameter is, if it is one.
pub fn property_list<'a>(model: &Model, parameter: &'a Parameter) -> Option<&'a str> {
    let element = parameter.ty.pointee()?.name()?;
    let is_flags = model.group(element).is_some_and(|group| group.is_flags);
    (element.contains("_propert") && model.types.is_integer(element) && !is_flags).then_some(element)
}

/// One parameter among its neighbours.
struct Site<'a> {
    model: &'a Model,
    function: &'a Function,
    index: usize,
    parameter: &'a Parameter,
}

fn usage(purpose: Purpose, direction: Direction, nullable: bool, length: Option<Length>) -> Usage {
    Usage { purpose, direction, nullable, length, values: None, release: None, meaning: None }
}

const ONE: Option<Length> = Some(Length::Fixed(1));

fn length_of(parameter: &Parameter) -> Length {
    Length::Parameter(parameter.name.clone())
}

impl<'a> Site<'a> {
    fn corrected(&self, facts: &Facts) -> Usage {
        let mut usage = self.by_convention();
        let element = self.parameter.ty.pointee().unwrap_or(&self.parameter.ty).name();
        usage.values = element.filter(|name| self.model.group(name).is_some()).map(str::to_owned);
        let is_pointer = self.parameter.ty.pointee().is_some();
        for correction in facts.corrections_of(&self.function.name, &self.parameter.name) {
            match correction.clone() {
                Correction::Meaning(text) => usage.meaning = Some(text),
                Correction::Nullable(nullable) => usage.nullable = nullable,
                Correction::Values(group) if self.model.group(&group).is_some() => usage.values = Some(group),
                Correction::Length(Some(Length::Parameter(name))) if self.integer(&name).is_none() => {}
                Correction::Length(length) if is_pointer => usage.length = length,
                Correction::Direction(direction) if is_pointer => usage.direction = direction,
                Correction::Purpose(Purpose::Address) if is_pointer => {
                    (usage.purpose, usage.direction, usage.length) = (Purpose::Address, Direction::In, None);
                }
                Correction::Purpose(purpose) if is_pointer => usage.purpose = purpose,
                _ => {}
            }
        }
        usage
    }

    fn by_convention(&self) -> Usage {
        let Parameter { name, ty } = self.parameter;
        if let CType::Function(callback) = ty {
            // A callback that is given a message hears of every event. Others are about one object, once.
            let has_message = callback.parameters.first().is_some_and(|first| first.ty.is_string());
            let is_optional = !self.function.name.starts_with("clSet") && name.starts_with("pfn_");
            let purpose = if has_message { Purpose::Listener } else { Purpose::Callback };
            return usage(purpose, Direction::In, is_optional, None);
        }
        // The reader numbers the parameters that have no name, and a type alone says too little of a pointer.
        let is_unnamed = name.strip_prefix("arg").is_some_and(|number| number.parse::<u32>().is_ok());
        match ty.pointee() {
            Some(_) if is_unnamed => usage(Purpose::Address, Direction::In, true, None),
            None if name.starts_with("blocking") => usage(Purpose::Blocking, Direction::In, false, None),
            None => usage(Purpose::Value, Direction::In, false, None),
            Some(target) if target.name() == Some("void") => self.untyped(),
            Some(target) => self.typed(target),
        }
    }

    /// The use of a `void *`.
    fn untyped(&self) -> Usage {
        let name = self.parameter.name.as_str();
        let stem = name.rsplit_once('_').map_or(name, |(stem, _)| stem);
        let own_size = [format!("{name}_size"), format!("{stem}_size"), format!("cb_{name}"), "length".into()];
        let own_size = own_size.iter().find_map(|name| self.integer(name)).map(length_of);
        let size = self.integer("size").map(length_of);
        let is_command = self.function.name.starts_with("clEnqueue");
        let follows_callback = self.neighbour(-1).is_some_and(|before| matches!(before.ty, CType::Function(_)));
        match name {
            _ if own_size.is_some() && self.neighbour(1).is_some_and(|next| self.is_found(next)) => {
                usage(Purpose::Listing, Direction::Out, true, own_size)
            }
            _ if own_size.is_some() => usage(Purpose::Bytes, Direction::In, false, own_size),
            _ if follows_callback => usage(Purpose::UserData, Direction::In, true, None),
            "host_ptr" => usage(Purpose::HostMemory, Direction::InOut, true, size),
            "ptr" | "src_ptr" | "dst_ptr" if is_command => usage(Purpose::Memory, self.direction(), false, size),
            _ => usage(Purpose::Address, Direction::In, false, None),
        }
    }

    /// The use of a pointer to `target`.
    fn typed(&self, target: &CType) -> Usage {
        let name = self.parameter.name.as_str();
        let value = |direction, nullable, length| usage(Purpose::Value, direction, nullable, length);
        if name == "errcode_ret" {
            return usage(Purpose::ErrorCode, Direction::Out, true, ONE);
        } else if self.is_found(self.parameter) {
            let has_listing = self.neighbour(-1).is_some_and(|before| matches!(before.ty, CType::Pointer(_)));
            return usage(if has_listing { Purpose::Found } else { Purpose::Value }, Direction::Out, true, ONE);
        } else if self.parameter.ty.is_string() {
            return value(Direction::In, name == "options", Some(Length::String));
        } else if property_list(self.model, self.parameter).is_some() {
            return value(Direction::In, true, Some(Length::Properties));
        }
        let Some((count, is_first)) = self.count() else {
            return match name {
                _ if self.model.types.size_of(target) == 0 => usage(Purpose::Address, Direction::In, false, None),
                _ if name.ends_with("origin") || name.ends_with("region") => {
                    value(Direction::In, false, Some(Length::Fixed(3)))
                }
                "event" | "sync_point" => value(Direction::Out, true, ONE),
                _ => value(self.direction(), name.ends_with("_ret"), ONE),
            };
        };
        let length = Some(length_of(count));
        match name {
            _ if self.direction() == Direction::Out && self.neighbour(1).is_some_and(|next| self.is_found(next)) => {
                usage(Purpose::Listing, Direction::Out, true, length)
            }
            "lengths" => usage(Purpose::Lengths, Direction::In, false, length),
            // Some inputs lack their `const`.
            _ if is_first || target.pointee().is_some() => value(Direction::In, name.ends_with("wait_list"), length),
            _ => value(self.direction(), false, length),
        }
    }

    /// The parameter that counts this array, and whether this is the first array that it counts.
    fn count(&self) -> Option<(&'a Parameter, bool)> {
        let is_count = |parameter: &Parameter| {
            let name = parameter.name.as_str();
            (name.starts_with("num_") || ["count", "work_dim"].contains(&name)) && self.integer(name).is_some()
        };
        let (name, before) = (&self.parameter.name, &self.function.signature.parameters[..self.index]);
        let between = before.iter().rev().take_while(|other| other.ty.pointee().is_some() && !self.is_found(other));
        let between = between.count();
        let is_plural = ["s", "s_ret", "_list", "_loc"].iter().any(|end| name.ends_with(end)) || name.contains("work_");
        match before[..before.len() - between].last().filter(|other| is_count(other)) {
            Some(count) => (between == 0 || is_plural).then_some((count, between == 0)),
            None => self.neighbour(1).filter(|next| name.ends_with("_list") && is_count(next)).map(|next| (next, true)),
        }
    }

    /// Whether a parameter is a pointer to a count.
    fn is_found(&self, Parameter { name, ty }: &Parameter) -> bool {
        matches!(ty, CType::Pointer(_)) && (name.starts_with("num_") || name.ends_with("size_ret"))
    }

    fn direction(&self) -> Direction {
        if matches!(self.parameter.ty, CType::Pointer(_)) { Direction::Out } else { Direction::In }
    }

    fn neighbour(&self, distance: isize) -> Option<&'a Parameter> {
        self.function.signature.parameters.get(self.index.checked_add_signed(distance)?)
    }

    /// The integer parameter called `name`.
    fn integer(&self, name: &str) -> Option<&'a Parameter> {
        let found = self.function.signature.parameters.iter().find(|parameter| parameter.name == name)?;
        self.model.types.is_integer(found.ty.name()?).then_some(found)
    }
}
