//! Numbers the tests, and builds the call that reports a failed one.

use clforge_abi::check::{Checks, Place, Site, Test};
use clforge_abi::support;
use clforge_ir::{Builder, Compare, Id, Location, Op, Type, Value};

/// What a failed test is about. All are `I64`s.
#[derive(Clone, Copy)]
pub struct Subject {
    pub object: Value,
    pub offset: Value,
    pub bytes: Value,
    /// The other access of a race.
    pub other: Value,
}

impl Subject {
    pub fn none(b: &mut Builder<'_>) -> Self {
        let zero = b.bits(Type::I64, 0);
        Self { object: zero, offset: zero, bytes: zero, other: zero }
    }

    /// Reports a failure. Yields whether there have been so many that work-items should stop.
    pub fn report(self, b: &mut Builder<'_>, site: usize) -> Value {
        let Self { object, offset, bytes, other } = self;
        let [x, y, z] = [0, 1, 2].map(|dimension| b.id(Id::Global(dimension)));
        let (state, site) = (b.push(Op::State, Type::PTR, &[]), b.bits(Type::I32, site as u64));
        let op = Op::Support { name: support::REPORT.into(), pure: false };
        let stop = b.push(op, Type::I32, &[state, site, object, offset, bytes, other, x, y, z]);
        b.compare_with(Compare::Ne, stop, 0)
    }
}

/// All that the launch is to be told, as it is gathered.
pub struct Sites<'m> {
    pub files: &'m [String],
    pub checks: Checks,
}

pub fn place(files: &[String], location: Location) -> Place {
    let file = files.get(location.file as usize).filter(|_| location.line > 0);
    file.map(|file| Place { file: file.clone(), line: location.line }).unwrap_or_default()
}

impl Sites<'_> {
    /// Yields the number of a new test.
    pub fn add(&mut self, location: Location, test: Test) -> usize {
        self.checks.sites.push(Site { test, place: place(self.files, location), callers: Vec::new(), sources: 0 });
        self.checks.sites.len() - 1
    }

    /// Reports a failure at the builder's location if `fails` holds.
    pub fn report_if(&mut self, b: &mut Builder<'_>, fails: Value, test: Test, subject: Option<Subject>) {
        b.if_then(fails, |b| {
            let site = self.add(b.location, test);
            subject.unwrap_or_else(|| Subject::none(b)).report(b, site);
        });
    }
}
