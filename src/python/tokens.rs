//! Splits Python source into tokens, so that it can be read without being run.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    /// What stands between the quotes, with its escapes as they are.
    Text(&'a str),
    Symbol(char),
    /// The end of a statement.
    End,
}

pub struct Tokens<'a> {
    rest: &'a str,
    line: usize,
    depth: usize,
}

/// Each token with its line.
pub fn tokens(code: &str) -> Tokens<'_> {
    Tokens { rest: code, line: 1, depth: 0 }
}

impl<'a> Tokens<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    /// A string that is never closed ends with its line, or with the file if it has three quotes.
    fn string(&mut self) -> &'a str {
        let is_long = ["\"\"\"", "'''"].iter().any(|quotes| self.rest.starts_with(quotes));
        let quotes = self.take(if is_long { 3 } else { 1 });
        let mut characters = self.rest.char_indices();
        while let Some((at, character)) = characters.next() {
            if self.rest[at..].starts_with(quotes) {
                let text = self.take(at);
                self.take(quotes.len());
                return text;
            }
            match character {
                '\\' => drop(characters.next()),
                '\n' if !is_long => return self.take(at),
                _ => {}
            }
        }
        self.take(self.rest.len())
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, Token<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let is_of_word = |c: char| c.is_alphanumeric() || c == '_';
        loop {
            let (first, line) = (self.rest.chars().next()?, self.line);
            let token = match first {
                '#' => {
                    self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
                    continue;
                }
                '\\' if self.rest.starts_with("\\\n") => {
                    self.take(2);
                    continue;
                }
                '\n' | ';' if self.depth == 0 => {
                    self.take(1);
                    Token::End
                }
                '"' | '\'' => Token::Text(self.string()),
                _ if first.is_whitespace() => {
                    self.take(first.len_utf8());
                    continue;
                }
                _ if is_of_word(first) => {
                    Token::Word(self.take(self.rest.find(|c| !is_of_word(c)).unwrap_or(self.rest.len())))
                }
                _ => {
                    self.depth = self.depth.saturating_add_signed(nesting(Token::Symbol(first)));
                    self.take(first.len_utf8());
                    Token::Symbol(first)
                }
            };
            return Some((line, token));
        }
    }
}

fn nesting(token: Token) -> isize {
    match token {
        Token::Symbol('(' | '[' | '{') => 1,
        Token::Symbol(')' | ']' | '}') => -1,
        _ => 0,
    }
}

/// The tokens of the expression that `tokens` start with, up to a comma or a closing bracket of the enclosing one.
pub fn expression<'t, 'a>(tokens: &'t [(usize, Token<'a>)]) -> &'t [(usize, Token<'a>)] {
    let mut depth = 0;
    let is_end = |(_, token): &(usize, Token)| {
        depth += nesting(*token);
        depth < 0 || (depth == 0 && matches!(token, Token::End | Token::Symbol(',')))
    };
    &tokens[..tokens.iter().position(is_end).unwrap_or(tokens.len())]
}

/// The top-level name of each module that is imported, with its line.
pub fn imports(code: &str) -> impl Iterator<Item = (&str, usize)> {
    let (mut previous, mut keyword) = (Token::End, "");
    tokens(code).filter_map(move |(line, token)| {
        match (std::mem::replace(&mut previous, token), token) {
            (Token::End | Token::Symbol(':'), Token::Word(word)) => keyword = word,
            (Token::Word(before @ ("import" | "from")), Token::Word(module)) if before == keyword => {
                return Some((module, line));
            }
            (Token::Symbol(','), Token::Word(module)) if keyword == "import" => return Some((module, line)),
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn imports_are_statements_and_not_text() {
        let code = "\"\"\"\nimport jax\n\"\"\"\nimport os, torch.nn as nn  # import cupy\ntry: from a import b, c\nx = 'import d'; import \\\n e";
        assert_eq!(Vec::from_iter(super::imports(code)), [("os", 4), ("torch", 4), ("a", 5), ("e", 7)]);
    }
}
