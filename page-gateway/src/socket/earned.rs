//! The frames that a page may send because it was called, and that do not count against its rate.

use tabwire_proto::link::page_frame::Kind;

/// Each call earns its answer, and before that one frame of each kind that a call can cause.
#[derive(Default)]
pub struct EarnedFrames {
    answers: u32,
    /// None is more than `answers`, so a page cannot save them up.
    others: [u32; 5],
}

impl EarnedFrames {
    pub fn add_call(&mut self) {
        for count in self.others.iter_mut().chain([&mut self.answers]) {
            *count = count.saturating_add(1);
        }
    }

    /// False if the frame was not earned.
    pub fn spend(&mut self, frame: &Kind) -> bool {
        let count = match frame {
            Kind::Answer(_) => &mut self.answers,
            Kind::Place(_) => &mut self.others[0],
            Kind::Tools(_) => &mut self.others[1],
            Kind::State(_) => &mut self.others[2],
            Kind::Confirmed(_) => &mut self.others[3],
            Kind::AwaitsSubmit(_) => &mut self.others[4],
            _ => return false,
        };
        let Some(rest) = count.checked_sub(1) else { return false };
        *count = rest;
        self.others = self.others.map(|count| count.min(self.answers));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_earns_one_of_each_until_it_is_answered() {
        let answer = Kind::Answer(Default::default());
        let place = Kind::Place(Default::default());
        let tools = Kind::Tools(Default::default());
        let mut earned = EarnedFrames::default();
        earned.add_call();
        let spent = [&place, &place, &answer, &tools, &answer].map(|frame| earned.spend(frame));
        assert_eq!(spent, [true, false, true, false, false]);

        earned.add_call();
        earned.add_call();
        assert!([&tools, &answer, &tools, &place, &answer].into_iter().all(|frame| earned.spend(frame)));
    }
}
