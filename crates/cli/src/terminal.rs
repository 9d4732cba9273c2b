//! Printing to standard output.

use std::{
    fmt::Display,
    io::{self, Write as _},
};

use anyhow::Result;

/// Unlike `println!`, it does not panic on a closed pipe.
pub fn print_line(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

pub fn print_table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> Result<()> {
    let rows = [vec![heading.map(String::from)], rows].concat();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        print_line(line.trim_end())?;
    }
    Ok(())
}
