//! Content lines, the syntax that vCard and iCalendar share.
//!
//! It works on bytes, because a fold can fall inside a character and each line can have its own
//! character set, and so that a line which did not change can be written back exactly.

mod accents;
mod blocks;
mod byte_set;
mod charset;
mod fault;
mod head;
mod scan;
mod stray;
mod text;
mod transfer;
mod write;

pub(crate) use accents::compose;
pub(crate) use blocks::{Block, Blocks, MAX_BLOCK_BYTES, MAX_DEPTH, MAX_LINES};
pub(crate) use byte_set::ByteSet;
pub(crate) use charset::{Charset, Envelope, Evidence};
pub(crate) use fault::{Fault, has_lost_text, has_zero};
pub(crate) use head::{Head, MAX_PARAMETERS, is_name, is_parameter_name};
pub(crate) use scan::{
    Folding, LineEnd, Marker, RawLine, Scanner, concat_lines, ends_mid_line, with_line_end,
};
pub(crate) use stray::{MAX_STRAY_LINES, is_aside, is_remark, says_nothing};
pub(crate) use text::{Escaping, decode_carets, split_unescaped, unify_line_breaks};
pub(crate) use transfer::{Transfer, decode_base64, decode_quoted_printable};
pub(crate) use write::LineWriter;
pub use write::fold_line;
