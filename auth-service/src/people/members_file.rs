//! MEMBERS_FILE: the default tenant's members, one `subject=userId:Display Name` to a line.

use std::{fs, path::Path, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, ensure};
use tabwire_platform::text::without_bom;
use tabwire_proto::{DEFAULT_TENANT, auth::Member};
use tokio::time::sleep;
use tonic::Code;

use super::{Entry, declared::Entries, source};
use crate::{Core, failure::Failure};

const ACTOR: &str = "(members file)";
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_BYTES: u64 = 1 << 20;

/// Fails if the file is bad now. If it goes bad later, the last good list stands.
pub async fn follow(core: Arc<Core>) -> Result<()> {
    let Some(file) = core.settings.members_file.clone() else { return Ok(()) };
    let mut settled = Ok(read(&file)?);
    apply(&core, &file, settled.as_deref().unwrap_or_default()).await?;
    tokio::spawn(async move {
        let mut last = settled.clone();
        loop {
            sleep(POLL_INTERVAL).await;
            let text = read(&file).map_err(|error| format!("{error:#}"));
            // A file that is being saved looks like a shorter list, so it must stand still first.
            if std::mem::replace(&mut last, text.clone()) != text || text == settled {
                continue;
            }
            let applied = match &text {
                Ok(text) => apply(&core, &file, text).await,
                Err(cause) => Err(Failure::invalid(cause)),
            };
            match applied {
                Err(Failure(status)) if status.code() == Code::Unavailable => continue,
                Err(Failure(status)) => {
                    tracing::error!("{}. The members stay as they were", status.message())
                }
                Ok(()) => {}
            }
            settled = text;
        }
    });
    Ok(())
}

fn read(file: &Path) -> Result<String> {
    let read = || {
        ensure!(fs::metadata(file)?.len() <= MAX_BYTES, "it is over the limit of 1 MiB");
        Ok(fs::read_to_string(file)?)
    };
    read().with_context(|| format!("cannot read the members file {}", file.display()))
}

async fn apply(core: &Arc<Core>, file: &Path, text: &str) -> Result<(), Failure> {
    let members = parse_all(file, text)?;
    let mut change = core.begin_revision(DEFAULT_TENANT, ACTOR).await?;
    let declaration = change.declare_members(source::FILE, members).await?;
    for id in &declaration.kept_out {
        tracing::warn!(
            "{id:?} is in the members file, and stays out until `tabwire member restore` undoes their removal"
        );
    }
    core.finish_declaring(change, ACTOR, vec![declaration]).await
}

fn parse_all(file: &Path, text: &str) -> Result<Entries, Failure> {
    let mut members = Vec::new();
    // A lone CR ends a line too, or a first comment would swallow every member.
    let lines = without_bom(text).lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.map(str::trim).zip(1..) {
        if !line.is_empty() && !line.starts_with('#') {
            let place = format!("{}, line {number}", file.display());
            members.push((place.clone(), parse(line).map_err(|failure| failure.at(place))?));
        }
    }
    Ok(members)
}

fn parse(line: &str) -> Result<Entry, Failure> {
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
            Entry::new(member, source::FILE)
        }
        _ => Err(Failure::invalid("write a member like subject=userId:Display Name")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_kind_of_line_end() {
        for end in ["\n", "\r\n", "\r"] {
            let members = parse_all(Path::new("f"), &["# a note", "1=a", "2=b", ""].join(end)).unwrap();
            let read: Vec<_> = members.iter().map(|(place, entry)| (&**place, &*entry.member.id)).collect();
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
            let member = parse(line).unwrap().member;
            assert_eq!([member.subject, member.id, member.name], fields);
        }
        assert!(["member-1", "=m:M", "s=:M", "s=m:\u{202e}M"].iter().all(|line| parse(line).is_err()));
    }
}
