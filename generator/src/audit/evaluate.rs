//! Evaluates a binding's definitions, following the names in them.

use super::expression;
use super::number::Number;
use super::source::{Binding, Definition, Form};
use crate::document::Constant;
use crate::model::Value;
use std::collections::HashMap;

/// How far one name may be defined through others.
const MAX_DEPTH: usize = 100;

/// What came of evaluating a definition.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Known(Number),
    /// The value, if the `CL_` names that the binding takes from elsewhere are right.
    Borrowed(Number),
    /// It has different values in different languages, and this file's language is not known.
    Ambiguous,
    Unread,
}

impl Outcome {
    pub fn value(&self) -> Option<Value> {
        let (Self::Known(number) | Self::Borrowed(number)) = self else { return None };
        Some(match number {
            Number::Integer(value, _) => Value::Integer(*value),
            Number::Float(value) => Value::Float(value.to_bits()),
            Number::Text(text) => Value::Text(text.clone()),
        })
    }
}

/// Where a name is looked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Scope(usize),
    /// Any scope of this name.
    Owner(&'a str),
    File(usize),
    Anywhere,
}

/// The outcome for each definition, in their order.
pub fn evaluate(binding: &Binding, constants: &HashMap<&str, &Constant>) -> Vec<Outcome> {
    let mut definitions: HashMap<_, Vec<_>> = HashMap::new();
    for (index, definition) in binding.definitions.iter().enumerate() {
        let (scope, name) = (&binding.scopes[definition.scope], definition.name.as_str());
        // One that only passes on its namesake from elsewhere says nothing of the value.
        if definition.value.iter().all(|token| token.text != name) {
            let places = [Place::Scope(definition.scope), Place::File(scope.file), Place::Anywhere];
            for place in places.into_iter().chain(scope.name.as_deref().map(Place::Owner)) {
                definitions.entry((place, name)).or_default().push(index);
            }
        }
    }
    let mut evaluator = Evaluator { binding, constants, definitions: &definitions, names: HashMap::new(), depth: 0 };
    (0..binding.definitions.len()).map(|index| evaluator.definition(index)).collect()
}

struct Evaluator<'a> {
    binding: &'a Binding,
    constants: &'a HashMap<&'a str, &'a Constant>,
    definitions: &'a HashMap<(Place<'a>, &'a str), Vec<usize>>,
    /// What each name that has been looked up stands for, by the first and the number of its definitions.
    names: HashMap<(usize, usize), Outcome>,
    depth: usize,
}

impl Evaluator<'_> {
    fn definition(&mut self, index: usize) -> Outcome {
        let definition = &self.binding.definitions[index];
        let language = self.binding.file_of(definition).language;
        let mut is_borrowed = false;
        let mut lookup = |owner: Option<&str>, name: &str| {
            let outcome = self.name(definition, owner, name);
            is_borrowed |= matches!(outcome, Outcome::Borrowed(_));
            if let Outcome::Known(number) | Outcome::Borrowed(number) = outcome { Some(number) } else { None }
        };
        let readings = language.arithmetic.iter();
        let mut outcomes = readings
            .map(|arithmetic| expression::evaluate(&definition.value, language.syntax, arithmetic, &mut lookup))
            .map(|number| number.map_or(Outcome::Unread, Outcome::Known));
        let first = outcomes.next().expect("every language has its arithmetic");
        match (outcomes.all(|other| other.value() == first.value()), first) {
            (false, _) => Outcome::Ambiguous,
            (true, Outcome::Known(number)) if is_borrowed => Outcome::Borrowed(number),
            (true, outcome) => outcome,
        }
    }

    /// What `owner.name` stands for in a definition: the value that its nearest definitions agree on.
    fn name(&mut self, user: &Definition, owner: Option<&str>, name: &str) -> Outcome {
        let scope = user.scope;
        let own = match owner {
            Some(owner) if !owner.eq_ignore_ascii_case("self") => Place::Owner(owner),
            _ => Place::Scope(scope),
        };
        // A short name with an owner, such as `Other.Name`, means nothing apart from it.
        let wider = [Place::File(self.binding.scopes[scope].file), Place::Anywhere];
        let wider = wider.into_iter().filter(|_| owner.is_none() || name.contains('_'));
        let definitions = self.definitions;
        let Some(indices) = std::iter::once(own).chain(wider).find_map(|place| definitions.get(&(place, name))) else {
            return self.of_the_headers(owner, name).unwrap_or(Outcome::Unread);
        };
        // After `#define A 1 << 2`, `A * 2` is not twice `A`.
        if self.binding.definitions[indices[0]].form == Form::BareMacro
            && user.value.iter().any(|token| token.is("* / + - << >> & ^ ~"))
        {
            return Outcome::Unread;
        }
        let key = (indices[0], indices.len());
        if let Some(outcome) = self.names.get(&key) {
            return outcome.clone();
        } else if self.depth >= MAX_DEPTH {
            return Outcome::Unread;
        }
        // A circular definition meets this.
        self.names.insert(key, Outcome::Unread);
        self.depth += 1;
        let first = self.definition(indices[0]);
        let agree = indices[1..].iter().all(|&index| self.definition(index).value() == first.value());
        self.depth -= 1;
        self.names.insert(key, if agree { first } else { Outcome::Unread });
        self.names[&key].clone()
    }

    fn of_the_headers(&self, owner: Option<&str>, name: &str) -> Option<Outcome> {
        let number = match self.constants.get(name)?.exact_value() {
            Value::Integer(value) => Number::Integer(value, None),
            Value::Float(bits) => Number::Float(f64::from_bits(bits)),
            Value::Text(text) => Number::Text(text),
        };
        // Go's `C.CL_NAME` is the header's own.
        Some(if owner == Some("C") { Outcome::Known(number) } else { Outcome::Borrowed(number) })
    }
}
