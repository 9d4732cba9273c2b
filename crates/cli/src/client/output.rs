//! Shows a tool's result in a terminal.

use std::{
    fs,
    io::{self, Write as _},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context as _, Result, bail};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use rmcp::model::CallToolResult;
use serde_json::Value;

use super::connection::Text;

pub fn keep_image(result: &CallToolResult, file: Option<&Path>) -> Result<()> {
    let Some(image) = result.content.iter().find_map(|block| block.as_image()) else {
        return match file {
            Some(file) if result.is_error != Some(true) => {
                bail!("the result has no image to save as {}", file.display())
            }
            _ => Ok(()),
        };
    };
    let bytes = BASE64_STANDARD.decode(&image.data).context("the result's image is not base64")?;
    let what = format!("{}, {} bytes", image.mime_type.escape_default(), bytes.len());
    match file {
        Some(file) => {
            fs::write(file, bytes).with_context(|| format!("cannot save the image as {}", file.display()))?;
            eprintln!("Saved the image ({what}) as {}.", file.display());
        }
        None => eprintln!("The result has an image ({what}). --save-image FILE saves it."),
    }
    Ok(())
}

pub fn below_label(text: &str) -> Option<(&str, Value)> {
    let (label, json) = text.split_once('\n')?;
    Some((label, serde_json::from_str(json).ok()?))
}

pub fn indented(text: Text) -> Text {
    text.map(|text| below_label(&text).map(|(label, json)| format!("{label}\n{json:#}")).unwrap_or(text))
}

/// A page's control characters are escaped, so that they cannot control the terminal.
pub fn print(text: Text) -> Result<ExitCode> {
    let visible = |text: &str| -> String {
        let is_harmless = |character: char| !character.is_control() || "\n\t".contains(character);
        let show = |character| {
            if is_harmless(character) {
                character.to_string()
            } else {
                format!("\\u{:04x}", character as u32)
            }
        };
        text.replace("\r\n", "\n").chars().map(show).collect()
    };
    Ok(match text {
        Ok(text) => writeln!(io::stdout(), "{}", visible(&text)).map(|()| ExitCode::SUCCESS)?,
        Err(text) => writeln!(io::stderr(), "{}", visible(&text)).map(|()| ExitCode::FAILURE)?,
    })
}
