//! Just enough of the line syntax to rewrite a few lines on their way to and from a server.

/// Each line with its folds and its end.
pub(super) fn folded(item: &[u8]) -> impl Iterator<Item = &[u8]> {
    item.chunk_by(|&last, &next| last != b'\n' || matches!(next, b' ' | b'\t'))
}

pub(super) fn starts_with(bytes: &[u8], prefix: &[u8]) -> bool {
    bytes.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

pub(super) fn unfolded(line: &[u8]) -> Vec<u8> {
    let parts = line.split(|&byte| byte == b'\n').map(|part| part.strip_suffix(b"\r").unwrap_or(part));
    parts.enumerate().flat_map(|(at, part)| part.iter().skip(usize::from(at > 0))).copied().collect()
}

/// A multiget may give bare line feeds, which both formats forbid.
pub(super) fn with_crlf(bytes: &[u8]) -> Vec<u8> {
    let mut body = Vec::with_capacity(bytes.len() + 64);
    for &byte in bytes {
        if byte == b'\n' && body.last() != Some(&b'\r') {
            body.push(b'\r');
        }
        body.push(byte);
    }
    body
}
