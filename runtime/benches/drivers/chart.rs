//! The results as an SVG chart: a line for each row, on which each driver is a dot at its time relative to ours.

use svg::Document;
use svg::node::element::{Circle, Line, Rectangle, Text, Title};

use crate::report::{Row, Section, cell};

const COLOURS: [&str; 6] = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const WIDTH: f64 = 820.0;
const LINE: f64 = 20.0;
/// Where our own times and the axis go.
const TIME_END: f64 = 235.0;
const AXIS: (f64, f64) = (265.0, 790.0);

pub fn draw(drivers: &[String], sections: &[Section]) -> Document {
    let rows = || sections.iter().flat_map(|section| &section.rows);
    let doublings = || rows().flat_map(|row| relative(row).map(|(_, doublings)| doublings));
    let (low, high) = (doublings().fold(-1.0, f64::min).floor(), doublings().fold(1.0, f64::max).ceil());
    let x_of = |doublings: f64| (AXIS.0 + (doublings - low) / (high - low) * (AXIS.1 - AXIS.0)).round();
    let top = (drivers.len() + 3) as f64 * LINE;
    let height = top + (rows().count() + sections.len() + 1) as f64 * LINE;

    let mut chart = Document::new()
        .set("viewBox", (0, 0, WIDTH, height))
        .set("width", WIDTH)
        .set("font-family", "sans-serif")
        .set("font-size", 13)
        .add(Rectangle::new().set("width", WIDTH).set("height", height).set("fill", "white"));
    for (index, driver) in drivers.iter().enumerate() {
        let y = (index + 1) as f64 * LINE;
        chart = chart.add(dot(index, 16.0, y)).add(text(driver, 28.0, y, "start"));
    }
    let caption = "Time as a multiple of ours: further right is slower";
    chart = chart.add(text(caption, (AXIS.0 + AXIS.1) / 2.0, top - 1.5 * LINE, "middle"));
    for tick in low as i32..=high as i32 {
        let x = x_of(tick.into());
        let label = if tick < 0 { format!("1/{}", 1 << -tick) } else { format!("{}×", 1 << tick) };
        chart = chart.add(text(&label, x, top - LINE / 2.0, "middle"));
        chart = chart.add(line((x, top), (x, height - LINE / 2.0), if tick == 0 { COLOURS[0] } else { "#ddd" }));
    }
    let mut y = top;
    for section in sections {
        y += LINE;
        chart = chart.add(text(section.title, 10.0, y, "start").set("font-weight", "bold"));
        for row in &section.rows {
            y += LINE;
            chart = chart.add(text(row.name, 20.0, y, "start")).add(text(&cell(&row.times[0]), TIME_END, y, "end"));
            chart = chart.add(line((AXIS.0, y), (AXIS.1, y), "#eee"));
            for (index, doublings) in relative(row) {
                chart = chart.add(dot(index, x_of(doublings), y).add(Title::new(cell(&row.times[index]))));
            }
        }
    }
    chart
}

/// Each driver that has a time, and the base-2 logarithm of that time over ours.
fn relative(row: &Row) -> impl Iterator<Item = (usize, f64)> {
    row.times.iter().enumerate().filter_map(|(index, time)| {
        Some((index, time.as_ref().ok()?.div_duration_f64(*row.times[0].as_ref().ok()?).log2()))
    })
}

fn text(words: &str, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(words).set("x", x).set("y", y + 4.0).set("text-anchor", anchor)
}

fn line(from: (f64, f64), to: (f64, f64), colour: &str) -> Line {
    Line::new().set("x1", from.0).set("y1", from.1).set("x2", to.0).set("y2", to.1).set("stroke", colour)
}

fn dot(driver: usize, x: f64, y: f64) -> Circle {
    Circle::new().set("cx", x).set("cy", y).set("r", 5).set("fill", COLOURS[driver % COLOURS.len()])
}
