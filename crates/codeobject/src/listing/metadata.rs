//! The metadata note as YAML, with whatever keys it has.

use std::fmt::Write;

use rmpv::Value;
use wavec_base::{Error, Result};

/// Real metadata nests five deep, and the decoder counts each level twice.
const MAX_DEPTH: usize = 64;

pub(crate) fn parse(mut note: &[u8]) -> Result<Value> {
    rmpv::decode::read_value_with_max_depth(&mut note, MAX_DEPTH)
        .map_err(|cause| Error::new(format!("damaged metadata note: {cause}")))
}

pub(crate) fn yaml(metadata: &Value) -> String {
    let mut out = String::from("---");
    write_yaml(&mut out, metadata, 0, false);
    out + "\n...\n"
}

fn key_text(key: &Value) -> String {
    let is_plain = |each: char| each.is_ascii_alphanumeric() || "_.".contains(each);
    match key.as_str() {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => text.to_owned(),
        _ => format!("{:?}", key.to_string()),
    }
}

/// `after_dash` says that the node follows a list item's dash, on the same line.
fn write_yaml(out: &mut String, node: &Value, indent: usize, after_dash: bool) {
    let start_line = |out: &mut String, index: usize| match index {
        0 if after_dash => out.push(' '),
        _ => out.extend(std::iter::once('\n').chain(std::iter::repeat_n(' ', indent))),
    };
    match node {
        Value::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_line(out, index);
                let _ = write!(out, "{}:", key_text(key));
                write_yaml(out, value, indent + 2, false);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_line(out, index);
                out.push('-');
                write_yaml(out, item, indent + 2, true);
            }
        }
        Value::String(text) => write_yaml_text(out, text.as_str().unwrap_or_default()),
        Value::Array(_) => out.push_str(" []"),
        Value::Integer(_) | Value::Boolean(_) | Value::F32(_) | Value::F64(_) => out.extend([" ", &node.to_string()]),
        _ => out.push_str(" null"),
    }
}

/// The tag keeps a name such as `true` or `12` a string. The escapes keep the assembler, which sees the text first,
/// from finding a comment or a directive in it.
fn write_yaml_text(out: &mut String, text: &str) {
    let is_plain = |each: char| each.is_ascii_alphanumeric() || "_.-+".contains(each);
    let is_word =
        text.len() > "false".len() && text.starts_with(|each: char| each.is_ascii_alphabetic() || each == '_');
    if is_word && text.chars().all(is_plain) && !text.eq_ignore_ascii_case("infinity") {
        return out.extend([" ", text]);
    }
    out.push_str(" !str \"");
    for each in text.chars() {
        let _ = match each {
            _ if is_plain(each) || each == ':' => write!(out, "{each}"),
            _ if each.is_ascii() => write!(out, "\\x{:02x}", each as u32),
            _ => write!(out, "\\U{:08x}", each as u32),
        };
    }
    out.push('"');
}
