//! Splits a CMake file into its calls.

pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
    pub line: usize,
}

enum Token<'a> {
    Word(&'a str),
    Open,
    Close,
}

pub fn calls(text: &str) -> impl Iterator<Item = Call<'_>> {
    let mut tokens = tokens(text).peekable();
    std::iter::from_fn(move || {
        loop {
            let (line, Token::Word(name)) = tokens.next()? else { continue };
            if tokens.next_if(|(_, token)| matches!(token, Token::Open)).is_none() {
                continue;
            }
            let (mut arguments, mut depth) = (Vec::new(), 1);
            while depth > 0
                && let Some((_, token)) = tokens.next()
            {
                match token {
                    Token::Word(word) => arguments.push(word),
                    Token::Open => depth += 1,
                    Token::Close => depth -= 1,
                }
            }
            return Some(Call { name, arguments, line });
        }
    })
}

fn tokens(mut text: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut line = 1;
    std::iter::from_fn(move || {
        loop {
            let (token, length) = first_token(text)?;
            let start = line;
            line += text[..length].matches('\n').count();
            text = &text[length..];
            if let Some(token) = token {
                return Some((start, token));
            }
        }
    })
}

/// With its length. White space and comments are no token.
fn first_token(text: &str) -> Option<(Option<Token<'_>>, usize)> {
    let first = text.chars().next()?;
    let up_to = |is_end: fn(char) -> bool| text.find(is_end).unwrap_or(text.len());
    Some(match first {
        '(' => (Some(Token::Open), 1),
        ')' => (Some(Token::Close), 1),
        '#' => (None, in_brackets(&text[1..]).map_or_else(|| up_to(|c| c == '\n'), |(_, length)| length + 1)),
        '"' => {
            let mut is_escaped = false;
            let is_closing = |c: char| {
                !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = c == '\\';
                    c == '"'
                }
            };
            let end = text[1..].find(is_closing).map_or(text.len(), |at| at + 1);
            (Some(Token::Word(&text[1..end])), text.len().min(end + 1))
        }
        '[' if let Some((inside, length)) = in_brackets(text) => (Some(Token::Word(inside)), length),
        _ if first.is_whitespace() => (None, first.len_utf8()),
        _ => {
            let length = up_to(|c| c.is_whitespace() || "()#\"".contains(c));
            (Some(Token::Word(&text[..length])), length)
        }
    })
}

/// What stands within `[[…]]` or `[=[…]=]`, and the length of the whole.
fn in_brackets(text: &str) -> Option<(&str, usize)> {
    let after = text.strip_prefix('[')?;
    let level = after.len() - after.trim_start_matches('=').len();
    let (inside, closing) = (after[level..].strip_prefix('[')?, format!("]{}]", "=".repeat(level)));
    let end = inside.find(&closing).unwrap_or(inside.len());
    Some((&inside[..end], text.len().min(end + 2 * closing.len())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn calls_span_lines_and_skip_comments() {
        let text = "#[=[ a(b)\n]=] c (d # e)\n \"f \\\" g\" (h) [[i)]])\nj(";
        let calls: Vec<_> = super::calls(text).map(|call| (call.line, call.name, call.arguments)).collect();
        assert_eq!(calls, [(2, "c", vec!["d", "f \\\" g", "h", "i)"]), (4, "j", vec![])]);
    }
}
