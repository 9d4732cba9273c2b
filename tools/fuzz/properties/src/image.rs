//! An image is either removed, or passed on unchanged with the type of its signature. No bytes that follow
//! an accepted header can change the verdict.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use tabwire_proto::link::{Image, Output};
use tabwire_rules::screen_output;

/// They spare the fuzzer from guessing a signature through base64.
const SIGNATURES: [(&str, &[u8]); 3] =
    [("image/png", b"\x89PNG\r\n\x1a\n"), ("image/jpeg", b"\xff\xd8"), ("image/webp", b"RIFF\0\0\0\0WEBP")];

pub fn check(input: &[u8]) {
    // As the text of a data URL or of base64.
    screen(String::from_utf8_lossy(input).into(), u32::MAX);

    for (mime_type, signature) in SIGNATURES {
        let bytes = [signature, input].concat();
        let size = bytes.len() as u32;
        let data = BASE64_STANDARD.encode(&bytes);
        let Some(image) = screen(data.clone(), size) else { continue };
        assert_eq!(image, Image { mime_type: mime_type.into(), data: data.clone() });
        assert_eq!(screen(format!("data:{mime_type};base64,{data}"), size), Some(image));
        assert_eq!(screen(data, size - 1), None, "it is over the size limit");
        assert!(screen(BASE64_STANDARD.encode([&bytes, input].concat()), u32::MAX).is_some());
    }
}

/// The image that a client would get.
fn screen(data: String, max_bytes: u32) -> Option<Image> {
    let mut output = Output { image: Some(Image { mime_type: String::new(), data }), ..Output::default() };
    let bytes = screen_output(&mut output, max_bytes).pop();
    assert!(!output.failed);
    assert_eq!(output.text.is_empty(), bytes.is_some(), "a note replaces it");
    let passed_on = output.image.as_ref().map(|image| image.data.clone());
    assert_eq!(passed_on, bytes.map(|bytes| BASE64_STANDARD.encode(bytes)));
    output.image
}
