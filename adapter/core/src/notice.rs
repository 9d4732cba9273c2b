//! What the operator should know. The adapter's messages.ts has the sentence for each code.

use tabwire_rules::Millis;

const SHOWN_FOR_MS: Millis = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    FewerDrivers,
    SeatTaken,
    MayNotDrive,
    /// A proposal cannot be accepted now.
    Paused,
    Held,
    WriteOverdue,
    AgentUnanswered,
    RoomLost,
}

impl Topic {
    pub fn code(self) -> &'static str {
        match self {
            Self::FewerDrivers => "fewer_drivers",
            Self::SeatTaken => "seat_taken",
            Self::MayNotDrive => "may_not_drive",
            Self::Paused => "paused",
            Self::Held => "held",
            Self::WriteOverdue => "write_overdue",
            Self::AgentUnanswered => "agent_unanswered",
            Self::RoomLost => "room_lost",
        }
    }

    /// `None` if it happens while the operator is away, and so must still be there when they look.
    pub fn clears_at(self, now: Millis) -> Option<Millis> {
        if matches!(self, Self::AgentUnanswered | Self::RoomLost) { None } else { Some(now + SHOWN_FOR_MS) }
    }
}

/// It also clears as soon as its cause is gone.
pub struct Notice {
    pub topic: Topic,
    /// The name of the person or the tool that it is about, or empty.
    pub subject: String,
    /// The id of the user, the invite or the call that it is about, or empty.
    pub id: String,
    pub clears_at: Option<Millis>,
}
