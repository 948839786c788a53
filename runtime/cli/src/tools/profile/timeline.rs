//! A profile in the JSON form of the Trace Event Format, with a track for each thread that has led some work.

use std::io::{self, Write};
use std::time::Duration;

use clforge_profile::{Kind, Profile, Span, Total};
use serde_json::Value;

pub fn write(profile: &Profile, output: &mut impl Write) -> io::Result<()> {
    // What all events of one total share is spelled once, as there may be hundreds of thousands.
    let shared = |Total { kind, label, .. }: &Total| {
        let (name, version) = (Value::from(&*label.name), Value::from(&*label.version));
        let (category, arguments) = match kind {
            Kind::Kernel => ("kernel", format!(r#""version":{version},"work-items":"#)),
            Kind::Transfer => ("transfer", r#""bytes":"#.into()),
            Kind::Build => ("build", String::new()),
        };
        (format!(r#""name":{name},"cat":"{category}","ph":"X""#), arguments)
    };
    let shared: Vec<(String, String)> = profile.totals.iter().map(shared).collect();
    write!(output, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    for (number, &Span { total, start, time, amount, process, thread }) in profile.spans.iter().enumerate() {
        let (heading, arguments) = &shared[total];
        let (comma, start, time) = (if number > 0 { "," } else { "" }, Microseconds(start), Microseconds(time));
        write!(output, "{comma}\n{{{heading},\"ts\":{start},\"dur\":{time},\"pid\":{process},\"tid\":{thread}")?;
        if !arguments.is_empty() {
            write!(output, r#","args":{{{arguments}{amount}}}"#)?;
        }
        output.write_all(b"}")?;
    }
    output.write_all(b"\n]}\n")
}

struct Microseconds(Duration);

impl std::fmt::Display for Microseconds {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}.{:03}", self.0.as_micros(), self.0.subsec_nanos() % 1_000)
    }
}
