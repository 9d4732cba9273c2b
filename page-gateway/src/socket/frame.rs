//! Decodes a page's frame, and bounds its lists.

use bytes::Bytes;
use prost::Message as _;
use tabwire_proto::link::{Answer, Consent, PageFrame, Policy, ToolList, answer::Outcome, page_frame::Kind};

/// An empty item takes two bytes in a frame and a hundred in memory, so the limit on bytes is not enough.
const MAX_ITEMS: usize = 16_384;

pub fn decode(bytes: Bytes) -> Result<PageFrame, &'static str> {
    let frame = PageFrame::decode(bytes).map_err(|_| "a frame is not a PageFrame")?;
    let items = match &frame.kind {
        Some(Kind::Hello(hello)) => {
            hello.policy.as_ref().map_or(0, in_policy)
                + hello.tools.as_ref().map_or(0, in_tools)
                + hello.consent.as_ref().map_or(0, in_consent)
        }
        Some(Kind::Tools(tools)) => in_tools(tools),
        Some(Kind::Consent(consent)) => in_consent(consent),
        Some(Kind::Answer(answer)) => in_answer(answer),
        Some(Kind::Leave(leave)) => leave.answers.iter().map(|answer| 1 + in_answer(answer)).sum(),
        _ => 0,
    };
    if items <= MAX_ITEMS { Ok(frame) } else { Err("a frame's lists are over the limit of 16,384 items") }
}

fn in_policy(policy: &Policy) -> usize {
    policy.consequential_tools.len() + policy.tool_timeouts.len() + policy.image_tools.len()
}

fn in_tools(list: &ToolList) -> usize {
    list.tools.len() + list.left_out.len()
}

fn in_consent(Consent { grants, invites, verdicts, exempt_user_ids, remembered, .. }: &Consent) -> usize {
    let in_invites: usize = invites.iter().map(|invite| 1 + invite.barred.len()).sum();
    grants.len() + verdicts.len() + exempt_user_ids.len() + remembered.len() + in_invites
}

fn in_answer(answer: &Answer) -> usize {
    if let Some(Outcome::Output(output)) = &answer.outcome { output.more_images.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::{Leave, Output};

    use super::*;

    fn many<T: Clone + Default>(count: usize) -> Vec<T> {
        vec![T::default(); count]
    }

    fn with_images(count: usize) -> Answer {
        let output = Output { more_images: many(count), ..Output::default() };
        Answer { outcome: Some(Outcome::Output(output)), ..Answer::default() }
    }

    #[test]
    fn every_list_counts() {
        let frames: [fn(usize) -> Kind; 5] = [
            |count| Kind::Tools(ToolList { left_out: many(count), ..ToolList::default() }),
            |count| Kind::Consent(Consent { remembered: many(count), ..Consent::default() }),
            |count| Kind::Consent(Consent { exempt_user_ids: many(count), ..Consent::default() }),
            |count| Kind::Answer(with_images(count)),
            |count| Kind::Leave(Leave { answers: vec![with_images(count - 1)], ..Leave::default() }),
        ];
        for frame in frames {
            let passes =
                |count| decode(PageFrame { kind: Some(frame(count)) }.encode_to_vec().into()).is_ok();
            assert!(passes(MAX_ITEMS) && !passes(MAX_ITEMS + 1));
        }
    }
}
