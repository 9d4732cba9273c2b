//! The hash chain: each entry's hash covers its record and the hash before it.

use tabwire_platform::digest;
use tabwire_proto::audit::{
    Entry, Kind, Record, VerifyReply,
    verify_reply::{Fault, fault},
};

/// The last entry of a chain. An empty chain has number 0 and no hash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub seq: u64,
    pub hash: String,
}

impl Head {
    /// The head once `record` is added. docs/audit.md states this format.
    pub fn after(&self, record: &Record) -> Self {
        let seq = self.seq + 1;
        let number = |number: u64| if number == 0 { String::new() } else { number.to_string() };
        let fields: [(&str, &str); 16] = [
            ("previous", &self.hash),
            ("seq", &number(seq)),
            ("tenant", &record.tenant),
            ("kind", record.kind().as_str_name()),
            ("id", &record.id),
            ("at_ms", &number(record.at_ms)),
            ("page_id", &record.page_id),
            ("origin", &record.origin),
            ("user_id", &record.user_id),
            ("client", &record.client),
            ("role", &record.role),
            ("tool", &record.tool),
            ("outcome", &record.outcome),
            ("confirmed_in", &record.confirmed_in),
            ("duration_ms", &number(record.duration_ms)),
            ("cause", &record.cause),
        ];
        // Empty fields are left out, so that a field added later leaves earlier hashes as they are.
        let parts =
            fields.into_iter().filter(|(_, value)| !value.is_empty()).flat_map(|(name, value)| [name, value]);
        Self { seq, hash: hex::encode(digest(parts)) }
    }
}

/// Walks a chain from its start to the head that was stored for it.
#[derive(Default)]
pub struct Walk {
    pub reached: Head,
    gaps: u64,
}

impl Walk {
    pub fn step(&mut self, entry: &Entry) -> Result<(), Fault> {
        let seq = self.reached.seq + 1;
        let record =
            entry.record.as_ref().filter(|_| entry.seq == seq).ok_or(fault(fault::Kind::Missing, seq))?;
        let next = self.reached.after(record);
        if next.hash != entry.hash {
            return Err(fault(fault::Kind::Changed, seq));
        }
        self.gaps += u64::from(record.kind() == Kind::Gap);
        self.reached = next;
        Ok(())
    }

    pub fn ends_at(&self, head: &Head) -> Result<(), Fault> {
        if self.reached == *head {
            Ok(())
        } else if self.reached.seq < head.seq {
            Err(fault(fault::Kind::Missing, self.reached.seq + 1))
        } else {
            Err(fault(fault::Kind::Changed, self.reached.seq))
        }
    }

    pub fn report(self, verdict: Result<(), Fault>) -> VerifyReply {
        VerifyReply {
            intact: self.reached.seq,
            hash: self.reached.hash,
            gaps: self.gaps,
            fault: verdict.err(),
        }
    }
}

fn fault(kind: fault::Kind, seq: u64) -> Fault {
    Fault { kind: kind.into(), seq }
}
