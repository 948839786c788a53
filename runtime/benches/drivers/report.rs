//! The results, as a table that grows while the benchmark runs. The first column is always our own device.

use std::time::Duration;

use anyhow::Result;

const NAME_WIDTH: usize = 20;

pub struct Row {
    pub name: &'static str,
    pub times: Vec<Result<Duration>>,
}

impl Row {
    /// The fastest other driver's time over ours.
    pub fn speed_up(&self) -> Option<f64> {
        let (ours, others) = self.times.split_first()?;
        Some(others.iter().flatten().min()?.div_duration_f64(*ours.as_ref().ok()?))
    }
}

pub struct Section {
    pub title: &'static str,
    pub rows: Vec<Row>,
}

impl Section {
    /// Prints each row as soon as it is measured.
    pub fn print(title: &'static str, drivers: &[String], rows: impl Iterator<Item = Row>) -> Option<Self> {
        let mut rows = rows.peekable();
        rows.peek()?;
        let line = |name: &str, cells: Vec<String>, last: String| {
            let padded = |(cell, driver): (_, &String)| format!("  {cell:>0$}", driver.chars().count().max(10));
            println!("{name:NAME_WIDTH$}{}  {last:>9}", cells.iter().zip(drivers).map(padded).collect::<String>());
        };
        println!();
        line(title, drivers.to_vec(), "best/ours".into());
        let show = |row: &Row| line(row.name, row.times.iter().map(cell).collect(), ratio(row.speed_up()));
        let section = Self { title, rows: rows.inspect(show).collect() };
        line("geometric mean", vec![String::new(); drivers.len()], ratio(section.speed_up()));
        for row in &section.rows {
            for (driver, time) in drivers.iter().zip(&row.times) {
                if let Err(error) = time {
                    println!("{} failed on {driver}: {error:#}", row.name);
                }
            }
        }
        Some(section)
    }

    /// The geometric mean of the rows' speed-ups, if every row has one.
    fn speed_up(&self) -> Option<f64> {
        let logarithms: f64 = self.rows.iter().map(|row| row.speed_up().map(f64::ln)).sum::<Option<_>>()?;
        Some((logarithms / self.rows.len() as f64).exp())
    }
}

pub fn cell(time: &Result<Duration>) -> String {
    time.as_ref().map_or("failed".into(), |time| format!("{time:.2?}"))
}

fn ratio(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.2}"))
}
