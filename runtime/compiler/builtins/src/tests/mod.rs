//! Checks built-ins by interpreting their IR, which covers every instruction set on any CPU.

mod images;
mod interpreter;
mod math;
mod numbers;
mod overloads;
mod tiers;
