//! A parser's objection in plain words, as a clause. None quotes the text, which may hold a secret.

const JSON_CAUSES: [(&str, &str); 9] = [
    ("trailing comma", "there is a comma before a closing bracket"),
    ("trailing characters", "more text follows the end of the JSON"),
    ("key must be a string", "a key in double quotes should come next; JSON has no comments"),
    ("expected `,`", "a comma or a closing bracket is missing"),
    ("expected `:`", "a colon is missing after a key"),
    ("control character", "a closing quote is missing, or a value runs over several lines"),
    ("escape", "a backslash must be written twice"),
    ("recursion", "it is nested too deeply"),
    ("EOF", "it ends before its brackets and quotes are closed"),
];

const YAML_CAUSES: [(&str, &str); 7] = [
    ("duplicate", "a key is repeated"),
    ("tab", "it is indented with a tab, and YAML takes only spaces"),
    ("quoted scalar", "a quote is not closed, or a backslash needs writing twice"),
    ("anchor", "a value that starts with * or & needs quotes"),
    ("budget", "it is too large or nested too deeply"),
    ("limit", "it is too large or nested too deeply"),
    ("expected string", "there is a list or a map where text is expected"),
];

pub fn json_error(error: &serde_json::Error) -> String {
    let words = error.to_string();
    let cause = match JSON_CAUSES.iter().find(|(sign, _)| words.contains(sign)) {
        _ if error.is_data() => "this is not the kind of value that belongs there",
        Some((_, cause)) => cause,
        None => "a value is missing, or needs double quotes",
    };
    format!("at line {}, column {}, {cause}", error.line(), error.column())
}

/// `lines_before` is where the text starts in its file.
pub fn yaml_error(error: &serde_saphyr::Error, text: &str, lines_before: usize) -> String {
    let words = error.without_snippet().to_string();
    let line = error.location().map(|place| place.line() as usize);
    let is_template = line
        .and_then(|line| text.lines().nth(line.checked_sub(1)?))
        .is_some_and(|it| it.contains("{{"));
    let cause = match YAML_CAUSES.iter().find(|(sign, _)| words.contains(sign)) {
        _ if is_template => "there is a template that has not been filled in",
        Some((_, cause)) => cause,
        None => "the indentation is wrong, or a value needs quotes",
    };
    line.map_or(cause.to_owned(), |line| format!("at line {}, {cause}", lines_before + line))
}
