//! Shows a tool's result in a terminal.

use std::{
    fs,
    io::{self, Write as _},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context as _, Result, bail};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use rmcp::model::CallToolResult;
use serde_json::Value;

use super::connection::Text;

pub fn keep_images(result: &CallToolResult, file: Option<&Path>) -> Result<()> {
    let images: Vec<_> = result.content.iter().filter_map(|block| block.as_image()).collect();
    if let Some(file) = file
        && images.is_empty()
        && result.is_error != Some(true)
    {
        bail!("the tool ran, but its result has no image to save as {}", file.display());
    }
    for (image, number) in images.into_iter().zip(1..) {
        let bytes = BASE64_STANDARD.decode(&image.data).context("the result's image is not base64")?;
        let what = format!("{}, {} bytes", image.mime_type.escape_default(), bytes.len());
        match file.map(|file| numbered(file, number)) {
            Some(file) => {
                let saved = fs::write(&file, bytes);
                saved.with_context(|| {
                    format!("the tool ran, but its image cannot be saved as {}", file.display())
                })?;
                eprintln!("Saved the image ({what}) as {}.", file.display());
            }
            None => eprintln!("The result has an image ({what}). --save-image FILE saves it."),
        }
    }
    Ok(())
}

/// `map.png`, `map-2.png` and so on.
fn numbered(file: &Path, number: u32) -> PathBuf {
    if number == 1 {
        return file.into();
    }
    let mut name = file.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    file.with_file_name(name).with_added_extension(file.extension().unwrap_or_default())
}

fn below_label(text: &str) -> Option<(&str, Value)> {
    let (label, json) = text.split_once('\n')?;
    Some((label, serde_json::from_str(json).ok()?))
}

pub fn indented(text: Text) -> Text {
    text.map(|text| below_label(&text).map(|(label, json)| format!("{label}\n{json:#}")).unwrap_or(text))
}

pub fn print(text: Text) -> Result<ExitCode> {
    match text {
        Ok(text) => Ok(writeln!(io::stdout(), "{}", visible(&text)).map(|()| ExitCode::SUCCESS)?),
        Err(text) => {
            print_note(&text)?;
            if text.starts_with("not_attached: ") {
                print_note("In a terminal, list_pages is `tabwire pages`, and pair_page is `tabwire pair`.")?;
            } else if text.starts_with("invalid_arguments: `page` is needed") {
                print_note("In a terminal, the id comes first: tabwire call PAGE TOOL [JSON]")?;
            }
            Ok(ExitCode::FAILURE)
        }
    }
}

/// To standard error, so that a script reads only the result.
pub fn print_note(text: &str) -> Result<()> {
    Ok(writeln!(io::stderr(), "{}", visible(text))?)
}

/// A page's control characters are escaped, so that they cannot control the terminal.
fn visible(text: &str) -> String {
    let is_harmless = |character: char| !character.is_control() || "\n\t".contains(character);
    let show = |character| {
        if is_harmless(character) { character.to_string() } else { format!("\\u{:04x}", character as u32) }
    };
    text.replace("\r\n", "\n").chars().map(show).collect()
}
