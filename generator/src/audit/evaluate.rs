//! Evaluates the constant expressions of a binding.

use super::extract::Definition;
use crate::model::Value;
use quote::ToTokens;
use std::collections::HashMap;
use syn::{BinOp, Expr, Lit, UnOp};

/// How far one name may be defined through others.
const MAX_DEPTH: usize = 200;

/// Evaluates definitions, following the names in them to the binding's own definitions.
pub struct Evaluator<'a> {
    expressions: HashMap<&'a str, Vec<&'a Expr>>,
    known: HashMap<String, Option<Value>>,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(definitions: &'a [Definition]) -> Self {
        let mut expressions: HashMap<_, Vec<_>> = HashMap::new();
        for definition in definitions {
            expressions.entry(definition.name.as_str()).or_default().extend(&definition.expression);
        }
        Self { expressions, known: HashMap::new(), depth: 0 }
    }

    pub fn value(&mut self, definition: &Definition) -> Option<Value> {
        self.evaluate(definition.expression.as_ref()?)
    }

    fn name(&mut self, name: String) -> Option<Value> {
        if let Some(value) = self.known.get(&name) {
            return value.clone();
        } else if self.depth >= MAX_DEPTH {
            return None;
        }
        // A definition that only passes on one from elsewhere meets its own name, and gives way to the next.
        self.known.insert(name.clone(), None);
        self.depth += 1;
        let expressions = self.expressions.get(name.as_str()).cloned().unwrap_or_default();
        let value = expressions.into_iter().find_map(|expression| self.evaluate(expression));
        self.depth -= 1;
        self.known.insert(name, value.clone());
        value
    }

    fn evaluate(&mut self, expression: &Expr) -> Option<Value> {
        match expression {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) => number.base10_parse().ok().map(Value::Integer),
                Lit::Float(number) => number.base10_parse().ok().map(|value: f64| Value::Float(value.to_bits())),
                Lit::Str(text) => Some(Value::Text(text.value())),
                Lit::CStr(text) => Some(Value::Text(text.value().to_string_lossy().into())),
                Lit::ByteStr(text) => Some(Value::Text(String::from_utf8_lossy(&text.value()).into())),
                _ => None,
            },
            Expr::Paren(inner) => self.evaluate(&inner.expr),
            Expr::Group(inner) => self.evaluate(&inner.expr),
            Expr::Cast(cast) => self.evaluate(&cast.expr),
            // A conversion such as `Cint(4)` or `Flags(4)`.
            Expr::Call(call) if call.args.len() == 1 && is_conversion(&call.func) => self.evaluate(&call.args[0]),
            Expr::Path(path) => self.name(path.path.segments.last()?.ident.to_string()).or_else(|| limit(path)),
            Expr::Field(field) => self.name(field.member.to_token_stream().to_string()),
            Expr::Unary(unary) => match (unary.op, self.evaluate(&unary.expr)?) {
                (UnOp::Neg(_), Value::Float(bits)) => Some(Value::Float((-f64::from_bits(bits)).to_bits())),
                (UnOp::Neg(_), Value::Integer(value)) => value.checked_neg().map(Value::Integer),
                (UnOp::Not(_), Value::Integer(value)) => Some(Value::Integer(!value)),
                _ => None,
            },
            Expr::Binary(binary) => {
                let (left, right) = (self.evaluate(&binary.left)?.integer()?, self.evaluate(&binary.right)?.integer()?);
                arithmetic(binary.op, left, right).map(Value::Integer)
            }
            _ => None,
        }
    }
}

/// Whether the function called is named as a type is.
fn is_conversion(function: &Expr) -> bool {
    let text = function.to_token_stream().to_string();
    let name = text.rsplit([' ', ':', '.']).next().unwrap_or_default();
    let is_camel_case = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    is_camel_case || ["cl_", "c_", "int", "uint"].iter().any(|prefix| name.starts_with(prefix))
}

/// The value of `u32::MAX` and the like.
fn limit(path: &syn::ExprPath) -> Option<Value> {
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let (limit, ty) = (names.next()?, names.next()?);
    let primitive = crate::ctype::PRIMITIVES.iter().find(|primitive| primitive.rust == ty && primitive.holds(0))?;
    let magnitude = 1i128 << (8 * primitive.size - usize::from(primitive.holds(-1)));
    match limit.as_str() {
        "MAX" => Some(Value::Integer(magnitude - 1)),
        "MIN" => Some(Value::Integer(if primitive.holds(-1) { -magnitude } else { 0 })),
        _ => None,
    }
}

fn arithmetic(operator: BinOp, left: i128, right: i128) -> Option<i128> {
    let shift = || u32::try_from(right).ok().filter(|&shift| shift < 64);
    match operator {
        BinOp::Add(_) => left.checked_add(right),
        BinOp::Sub(_) => left.checked_sub(right),
        BinOp::Mul(_) => left.checked_mul(right),
        BinOp::Div(_) => left.checked_div(right),
        BinOp::Shl(_) => left.checked_mul(1 << shift()?),
        BinOp::Shr(_) => Some(left >> shift()?),
        BinOp::BitAnd(_) => Some(left & right),
        BinOp::BitOr(_) => Some(left | right),
        BinOp::BitXor(_) => Some(left ^ right),
        _ => None,
    }
}
