//! MEMBERS_FILE: the default tenant's members, one `subject=userId:Display Name` to a line.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use tabwire_ids::TenantId;
use tabwire_platform::text::without_bom;
use tabwire_proto::{DEFAULT_TENANT, auth::Member};
use tokio::time::sleep;
use tonic::Code;

use super::{
    declared::{self, Declaration, Entries},
    roster::Entry,
};
use crate::{error::Error, model::Source, tenants::Tenants};

const ACTOR: &str = "(members file)";
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_BYTES: u64 = 1 << 20;

/// Applies the file now, and again whenever it changes. If it goes bad later, the last good list stays.
pub async fn watch(tenants: Tenants, file: PathBuf) -> Result<()> {
    let text = read(&file)?;
    apply(&tenants, &file, &text).await?;
    tokio::spawn(poll(tenants, file, text));
    Ok(())
}

async fn poll(tenants: Tenants, file: PathBuf, applied: String) {
    let mut handled = Ok(applied);
    let mut previous = handled.clone();
    loop {
        sleep(POLL_INTERVAL).await;
        let text = read(&file).map_err(|error| format!("{error:#}"));
        // A file that is being saved looks like a shorter list, so two polls must agree first.
        let is_stable = text == previous;
        previous.clone_from(&text);
        if !is_stable || text == handled {
            continue;
        }
        let outcome = match &text {
            Ok(text) => apply(&tenants, &file, text).await,
            Err(cause) => Err(Error::invalid(cause)),
        };
        match outcome {
            Err(Error(status)) if status.code() == Code::Unavailable => continue,
            Err(Error(status)) => tracing::error!("{}. The members stay as they were", status.message()),
            Ok(()) => {}
        }
        handled = text;
    }
}

fn read(file: &Path) -> Result<String> {
    let read = || {
        ensure!(fs::metadata(file)?.len() <= MAX_BYTES, "it is over the limit of 1 MiB");
        Ok(fs::read_to_string(file)?)
    };
    read().with_context(|| format!("cannot read the members file {}", file.display()))
}

async fn apply(tenants: &Tenants, file: &Path, text: &str) -> Result<(), Error> {
    let entries = parse_all(file, text)?;
    let (mut tx, _) = tenants.begin_revision(&TenantId::new(DEFAULT_TENANT), ACTOR).await?;
    let declaration = Declaration::begin(&mut tx, Source::MembersFile, entries).await?;
    for id in declaration.kept_out() {
        tracing::warn!(
            "{:?} is in the members file, and stays out until `tabwire member restore` undoes their removal",
            id.as_str()
        );
    }
    declared::finish(tenants, tx, ACTOR, vec![declaration]).await
}

fn parse_all(file: &Path, text: &str) -> Result<Entries, Error> {
    let mut members = Vec::new();
    // A lone CR ends a line too, or a first comment would swallow every member.
    let lines = without_bom(text).lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.map(str::trim).zip(1..) {
        if !line.is_empty() && !line.starts_with('#') {
            let location = format!("{}, line {number}", file.display());
            members.push((location.clone(), parse(line).map_err(|error| error.at(location))?));
        }
    }
    Ok(members)
}

fn parse(line: &str) -> Result<Entry, Error> {
    let line = line.split_once(" # ").map_or(line, |(entry, _comment)| entry);
    // A subject may end in base64's padding, or have colons of its own.
    let fields = line.split_once('=').map(|(subject, rest)| {
        let user = rest.trim_start_matches('=');
        (&line[..subject.len() + rest.len() - user.len()], user.split_once(':').unwrap_or((user, "")))
    });
    match fields {
        Some((subject, (id, name))) if !subject.trim().is_empty() && !id.trim().is_empty() => {
            let member =
                Member { subject: subject.into(), id: id.into(), name: name.into(), ..Member::default() };
            Entry::parse(&member, Source::MembersFile)
        }
        _ => Err(Error::invalid("write a member like subject=userId:Display Name")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_kind_of_line_end() {
        for end in ["\n", "\r\n", "\r"] {
            let members = parse_all(Path::new("f"), &["# a note", "1=a", "2=b", ""].join(end)).unwrap();
            let read: Vec<_> =
                members.iter().map(|(location, entry)| (&**location, &*entry.member.id)).collect();
            assert_eq!(read, [("f, line 2", "a"), ("f, line 3", "b")]);
        }
    }

    #[test]
    fn reads_the_subjects_that_providers_make() {
        for (line, fields) in [
            ("auth0|12 = member-1 : Member  One # left a note", ["auth0|12", "member-1", "Member One"]),
            ("f:ab:c=m:A: b=c", ["f:ab:c", "m", "A: b=c"]),
            ("QUI===m", ["QUI==", "m", "m"]),
        ] {
            let member = Member::from(parse(line).unwrap().member);
            assert_eq!([member.subject, member.id, member.name], fields);
        }
        assert!(["member-1", "=m:M", "s=:M", "s=m:\u{202e}M"].iter().all(|line| parse(line).is_err()));
    }
}
