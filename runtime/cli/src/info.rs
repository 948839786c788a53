//! `clforge info`.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use clforge::info::{Answer, Value};
use clforge::{Device, Platform};
use serde_json::{Map, Value as Json, json};

use crate::compile::DEVICE_HELP;
use crate::note;

#[derive(Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[arg(short, long, help = DEVICE_HELP)]
    device: Option<String>,
}

/// A platform, and its devices with the index that selects each.
type Listed = (Platform, Vec<(Option<usize>, Device)>);

pub fn run(arguments: &Arguments, output: &mut impl Write) -> Result<()> {
    let all = Device::all()?;
    let indexed = |device: Device| (all.iter().position(|listed| *listed == device), device);
    let platforms: Vec<Listed> = match &arguments.device {
        Some(selector) => {
            let device = Device::find(selector)?;
            vec![(device.platform()?, vec![indexed(device)])]
        }
        None => {
            let devices = |platform: &Platform| {
                platform.devices().inspect_err(|error| note(format_args!("warning: {error}"))).unwrap_or_default()
            };
            Platform::all()?
                .into_iter()
                .map(|platform| (platform.clone(), devices(&platform).into_iter().map(indexed).collect()))
                .collect()
        }
    };
    if arguments.json { print_json(&platforms, output) } else { print_text(&platforms, output) }
}

fn print_text(platforms: &[Listed], output: &mut impl Write) -> Result<()> {
    for (platform, devices) in platforms {
        writeln!(output, "Platform: {}", platform.name()?)?;
        print_answers(&platform.answers(), output)?;
        for (index, device) in devices {
            writeln!(output, "Device{}: {device}", index.map(|index| format!(" {index}")).unwrap_or_default())?;
            print_answers(&device.answers(), output)?;
        }
    }
    if platforms.is_empty() {
        writeln!(output, "No OpenCL driver is installed.")?;
    }
    let tools = tools();
    if !tools.is_empty() {
        writeln!(output, "Tools of the built-in device")?;
    }
    for (name, value) in tools {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        print_row(name, if value.is_null() { "none" } else { &text }, output)?;
    }
    Ok(())
}

fn print_answers(answers: &[Answer], output: &mut impl Write) -> Result<()> {
    for Answer { query, value } in answers {
        let text = match value {
            Ok(Value::List(items)) if items.iter().any(|item| matches!(item, Value::Struct(_) | Value::Text(_))) => {
                items.iter().map(item_line).collect::<Vec<_>>().join("\n")
            }
            Ok(value) => value.to_string(),
            Err(error) => format!("<{}>", error.cause()),
        };
        print_row(query.name, &text, output)?;
    }
    Ok(writeln!(output)?)
}

fn item_line(item: &Value) -> String {
    match item {
        Value::Struct(fields) if let [("version", version), ("name", name)] = fields.as_slice() => {
            format!("{name} {version}")
        }
        _ => item.to_string(),
    }
}

fn print_row(name: &str, text: &str, output: &mut impl Write) -> Result<()> {
    const WIDTH: usize = 52;
    let row = format!("  {name:<WIDTH$} {}", text.replace('\n', &format!("\n  {:WIDTH$} ", "")));
    Ok(writeln!(output, "{}", row.trim_end())?)
}

fn print_json(platforms: &[Listed], output: &mut impl Write) -> Result<()> {
    let queries = |answers: Vec<Answer>| -> Map<_, _> {
        let value =
            |answer: &Answer| answer.value.as_ref().map_or_else(|error| json!({ "error": error.to_string() }), to_json);
        answers.iter().map(|answer| (answer.query.name.to_owned(), value(answer))).collect()
    };
    let device =
        |(index, device): &(Option<usize>, Device)| json!({ "index": index, "queries": queries(device.answers()) });
    let platform = |(platform, devices): &Listed| json!({ "queries": queries(platform.answers()), "devices": devices.iter().map(device).collect::<Json>() });
    let tools: Map<_, _> = tools().into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Ok(writeln!(
        output,
        "{:#}",
        json!({ "platforms": platforms.iter().map(platform).collect::<Json>(), "tools": tools })
    )?)
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(value) => json!(value),
        Value::Integer(value) => json!(value),
        Value::Flags(names) => json!(names),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Struct(fields) => fields.iter().map(|(name, value)| (*name, to_json(value))).collect(),
        _ => json!(value.to_string()),
    }
}

/// The programs and the cache that the built-in device builds with.
#[cfg(all(feature = "cpu", target_os = "linux"))]
fn tools() -> Vec<(&'static str, Json)> {
    let path = |path: &std::path::Path| json!(path.display().to_string());
    let mut tools = match clforge_compiler::toolchain() {
        Ok(found) => vec![
            ("llvm", json!(found.release)),
            ("clang", path(&found.clang)),
            ("opt", path(&found.opt)),
            ("llc", path(&found.llc)),
            // Only SPIR-V needs this one.
            match clforge_toolchain::Translator::installed() {
                Ok(translator) => ("llvm-spirv", path(&translator.path)),
                Err(error) => ("missing", json!(format!("for SPIR-V, and so for OpenCL 3.1: {error}"))),
            },
        ],
        Err(error) => vec![("missing", json!(error.to_string().trim_end()))],
    };
    tools.push(("cache", clforge_compiler::cache_folder().map_or(Json::Null, |folder| path(&folder))));
    tools
}

#[cfg(not(all(feature = "cpu", target_os = "linux")))]
fn tools() -> Vec<(&'static str, Json)> {
    Vec::new()
}
