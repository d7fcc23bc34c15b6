//! Logins from a netrc file.

/// The login and password for `host`. A `default` entry is only for some hosts, or it would go to NVIDIA too.
pub fn login(netrc: &str, host: &str, takes_default: bool) -> Option<(String, String)> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(words);
    let (mut ours, mut login, mut password) = (false, String::new(), None);
    while let Some(word) = words.next() {
        match &*word {
            "machine" | "default" if ours => break,
            "default" => ours = takes_default,
            "machine" => ours = words.next()?.eq_ignore_ascii_case(host),
            "login" | "password" | "account" => match (words.next()?, &*word) {
                (value, "login") if ours => login = value,
                (value, "password") if ours => password = Some(value),
                _ => {}
            },
            _ => {}
        }
    }
    Some((login, password?))
}

fn words(mut line: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let rest = line.trim_start()
        && !rest.is_empty()
    {
        let split = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"'),
            None => rest.split_once(char::is_whitespace),
        };
        let (word, tail) = split.unwrap_or((rest, ""));
        words.push(word.to_owned());
        line = tail;
    }
    words
}
