//! Parses the manual's command lines with the real parser.
//!
//! A line in a `sh` or `console` block must parse in full. A mention in running text may leave
//! arguments out, but its subcommands and flags must exist.

use std::{fs, path::Path, sync::LazyLock};

use clap::{Parser as _, error::ErrorKind};
use regex::Regex;

use super::Cli;

/// The rest of a page is generated from the parser itself.
const GENERATED: &str = "<!-- `npm run reference` writes";
/// Texts that the audit log signs.
const NOT_COMMANDS: [&str; 2] = ["tabwire checkpoint", "tabwire floor"];

static BLOCK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?ms)^ *```(\w*)(.*?)^ *```").unwrap());
static SPAN: LazyLock<Regex> = LazyLock::new(|| Regex::new("`([^`]+)`").unwrap());
/// Captures the arguments, up to a comment, a redirection, a `<placeholder>` or the next command.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let program = r"(?m)(?:^ *|\$ |\$\(|-- |relay |&& |\| )(?:tabwire|cargo run(?: -q)? --) ";
    Regex::new(&[program, r#"((?:'[^']*'|"[^"]*"|[^#<>|&;)…'"\n])*)"#].concat()).unwrap()
});

/// Each command line in `markdown`, with the parser's objection if it has one.
fn parse_commands(markdown: &str) -> Vec<Result<(), String>> {
    let mut results = Vec::new();
    for block in BLOCK.captures_iter(markdown).filter(|block| ["sh", "console"].contains(&&block[1])) {
        results.extend(parse_code(&block[2].replace("\\\n", " "), |kind| {
            !matches!(kind, ErrorKind::DisplayHelp | ErrorKind::DisplayVersion)
        }));
    }
    for span in SPAN.captures_iter(&BLOCK.replace_all(markdown, "")) {
        if !NOT_COMMANDS.contains(&&span[1]) {
            results.extend(parse_code(&span[1].replace('\n', " "), |kind| {
                matches!(kind, ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument)
            }));
        }
    }
    results
}

fn parse_code(code: &str, is_fatal: fn(ErrorKind) -> bool) -> Vec<Result<(), String>> {
    let parse = |arguments: &str| {
        let line = format!("tabwire {arguments}");
        match Cli::try_parse_from(shlex::split(&line).ok_or_else(|| format!("{line}: bad quoting"))?) {
            Err(error) if is_fatal(error.kind()) => Err(format!("{line}: {}", error.kind())),
            _ => Ok(()),
        }
    };
    COMMAND.captures_iter(&code.replace(" 2>", " >")).map(|command| parse(&command[1])).collect()
}

fn parse_pages(path: &Path) -> Vec<Result<(), String>> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| parse_pages(&entry.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|extension| extension != "md") {
        return Vec::new();
    }
    let page = fs::read_to_string(path).unwrap();
    let results = parse_commands(page.split(GENERATED).next().unwrap());
    results.into_iter().map(|result| result.map_err(|error| format!("{}: {error}", path.display()))).collect()
}

#[test]
fn every_command_line_in_the_manual_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let results = [parse_pages(&root.join("README.md")), parse_pages(&root.join("docs"))].concat();
    assert!(results.len() > 5, "the manual's command lines were not found");
    let errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn only_running_text_may_leave_arguments_out() {
    for (markdown, parses) in [
        ("```sh\ntabwire token create \\\n  --user 'Ada #1' > token # a comment\n```", true),
        ("```sh\ntabwire token create\n```", false),
        ("```console\n$ cargo run -- member\n```", false),
        ("Run `tabwire token create`.", true),
        ("Run `tabwire token mint`.", false),
        ("Run `tabwire token create --nobody`.", false),
    ] {
        let results: Vec<_> = parse_commands(markdown).iter().map(Result::is_ok).collect();
        assert_eq!(results, [parses], "{markdown}");
    }
}
