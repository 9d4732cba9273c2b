//! Decodes a page's frame, and bounds its lists.

use bytes::Bytes;
use prost::Message as _;
use tabwire_proto::link::{Consent, PageFrame, Policy, ToolList, page_frame::Kind};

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
        Some(Kind::Leave(leave)) => leave.answers.len(),
        _ => 0,
    };
    if items <= MAX_ITEMS { Ok(frame) } else { Err("a frame's lists are over the limit of 16,384 items") }
}

fn in_policy(policy: &Policy) -> usize {
    policy.consequential_tools.len() + policy.tool_timeouts.len() + policy.image_tools.len()
}

fn in_tools(list: &ToolList) -> usize {
    list.tools.len()
}

fn in_consent(Consent { grants, invites, verdicts, .. }: &Consent) -> usize {
    grants.len() + verdicts.len() + invites.iter().map(|invite| 1 + invite.barred.len()).sum::<usize>()
}
