//! What the arguments and the help of several commands share.

use crate::model::version::Request;
use crate::selection::Context;
use crate::util::error::Result;

pub(super) fn example(calls: &[&str]) -> String {
    let title = if calls.len() == 1 { "Example:" } else { "Examples:" };
    calls.iter().fold(title.to_owned(), |text, call| format!("{text}\n  cudaup {call}"))
}

/// Parsed here rather than by clap, so that a bad version is a failure with a hint, as it is in a file.
fn parsed(context: &Context, typed: &str) -> Result<Request> {
    let request: Request = typed.parse()?;
    request.refuse_other_number()?;
    Ok(context.normalize_request(request))
}

pub(super) fn request(context: &Context, typed: Option<&String>) -> Result<Option<Request>> {
    typed.map(|typed| parsed(context, typed)).transpose()
}

pub(super) fn requests(context: &Context, typed: &[String]) -> Result<Vec<Request>> {
    typed.iter().map(|typed| parsed(context, typed)).collect()
}
