//! Holds every entry of the built-in files to the rules in `docs/diagnosis.md`.

use regex::Regex;

use super::trace;
use crate::diagnosis::book::BOOK;
use crate::diagnosis::rules::{Evidence, Rule, all_frames};
use crate::diagnosis::wording::{SLOT, patterns};
use crate::diagnosis::{Cause, diagnose};
use crate::workload::Config;

fn codes() -> impl Iterator<Item = &'static Rule> {
    BOOK.code_tables.iter().flat_map(|table| &table.rules)
}

fn rules() -> impl Iterator<Item = &'static Rule> {
    BOOK.failures.iter().chain(&BOOK.families).chain(codes())
}

fn name(rule: &Rule) -> String {
    let name = rule.summary.as_ref().or(rule.is.first()).or(rule.example.as_ref());
    format!("{:?} “{}”", rule.cause, name.map_or("a family", String::as_str))
}

/// Lists every entry that has a fault, and not only the first.
fn assert_none<'a>(rules: impl Iterator<Item = &'a Rule>, fault: impl Fn(&Rule) -> Option<String>) {
    let faults: Vec<String> =
        rules.filter_map(|rule| Some(format!("{}: {}", name(rule), fault(rule)?))).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_known_failure_is_complete() {
    assert_none(BOOK.failures.iter(), |rule| {
        let is_complete = !rule.says.is_empty()
            && rule.summary.is_some()
            && rule.next.is_some()
            && rule.scope.is_some()
            && rule.example.is_some();
        (!is_complete).then(|| "it needs says, summary, next, scope and example".to_owned())
    });
    assert_none(codes(), |rule| {
        let is_complete = !rule.is.is_empty() && rule.says.is_empty();
        (!is_complete).then(|| "a code has `is`, and no `says`".to_owned())
    });
}

#[test]
fn every_example_is_explained_by_its_own_rule() {
    assert_none(rules(), |rule| {
        let trace = trace(rule.example.as_ref()?);
        let config: Config = rule.example_config.clone().into_iter().collect();
        let parsed = trace.parse();
        let frames = all_frames(&parsed, &config);
        let evidence = Evidence::new(&trace, &parsed, &frames, &config);
        match evidence.best_match().map(|found| found.rule) {
            None => Some("no rule fits its example".to_owned()),
            Some(found) if !std::ptr::eq(found, rule) => Some(format!("{} wins", name(found))),
            Some(_) if rule.set.is_empty() && rule.unset.is_empty() => None,
            Some(_) => {
                let changes_nothing = diagnose(&trace, &config).config_change.is_empty();
                changes_nothing.then(|| "its fix does not change its example_config".to_owned())
            }
        }
    });
}

#[test]
fn no_rule_blames_a_record_for_an_envelope_alone() {
    for envelope in [
        "com.mongodb.MongoBulkWriteException: Bulk write operation error on server db:27017. Write errors: [BulkWriteError{index=0, code=99999, message='new', details={}}]",
        "com.mongodb.kafka.connect.sink.dlq.WriteException: v=1, code=99999, message=new",
        "ConnectException: Indexing record failed. @ io.confluent.connect.elasticsearch.ElasticsearchClient.handleResponse(E.java:1)",
        "ConnectException: Bulk request failed @ io.confluent.connect.elasticsearch.ElasticsearchClient.afterBulk(E.java:1)",
        "BigQueryConnectException: table insertion failed for the following rows: [row index 0]: new",
        "java.sql.BatchUpdateException: Batch entry 0 INSERT INTO t VALUES (1) was aborted",
    ] {
        let diagnosis = diagnose(&trace(envelope), &Config::default());
        assert!(!diagnosis.certain && !diagnosis.about_a_record, "{envelope}: {diagnosis:?}");
    }
}

fn fault_in_wording(wording: &str, facts: &[&str]) -> Option<String> {
    let mut commands = wording.split('`').skip(1).step_by(2);
    if wording.matches('`').count() % 2 == 1 || commands.any(|command| command.contains("{=")) {
        return Some("a backtick is not closed, or a command has a {=setting}".to_owned());
    }
    SLOT.captures_iter(wording).find_map(|slot| {
        let Some(name) = slot.name("optional").or(slot.name("name")) else {
            return Some(format!("{} needs a fallback, or square brackets", &slot[0]));
        };
        let name = name.as_str();
        let is_known = name.starts_with(['=', '$'])
            || ["code", "top_frame"].contains(&name)
            || facts.contains(&name)
            || !patterns(name).is_empty();
        (!is_known).then(|| format!("nothing finds {{{name}}}"))
    })
}

#[test]
fn all_wording_is_well_formed() {
    for meaning in BOOK.causes.values() {
        assert_eq!(fault_in_wording(&format!("{} {}", meaning.summary, meaning.next), &[]), None);
    }
    for name in BOOK.specifics.keys() {
        assert!(patterns(name).iter().all(|pattern| pattern.regex().captures_len() == 2), "{name}");
    }
    assert_none(rules(), |rule| {
        let facts: Vec<&str> = rule.says.0.iter().flat_map(|phrase| phrase.fact_names()).collect();
        if rule.summary.as_ref().is_some_and(|it| it.ends_with('.') || it.contains('`')) {
            return Some("a summary has no full stop and no backtick".to_owned());
        }
        rule.summary.iter().chain(&rule.next).find_map(|wording| fault_in_wording(wording, &facts))
    });
}

#[test]
fn no_advice_starts_with_harm_or_says_nothing() {
    let pattern = |text: &str| Regex::new(&format!("(?i){text}")).unwrap();
    let never = pattern(concat!(
        r"as the trace|what the trace names|\bRecover\b[^ ]* (sets|can)|set .{0,20}aside",
        r"|(grant|alter|with) [^.]{0,40}(superuser|all privileges|sysadmin|\bdba\b|accountadmin)",
        r"|chmod 777|trustServerCertificate=true|identification.algorithm=[` ]",
    ));
    let not_first = pattern(concat!(
        r"^(reset|drop|delete|skip|truncate|remove the (topic|slot))",
        r"|errors\.tolerance|snapshot\.mode=|failure\.handling\.mode|malformed\.documents|skip\.unparseable",
    ));
    let fault = |next: &str| {
        let first_sentence = next.split(". ").next().unwrap_or_default();
        let found = never.find(next).or(not_first.find(first_sentence))?;
        Some(format!("its advice has “{}”", found.as_str()))
    };
    for meaning in BOOK.causes.values() {
        assert_eq!(fault(&meaning.next), None);
    }
    assert_none(rules(), |rule| fault(rule.next.as_ref()?));
}

#[test]
fn no_fix_that_takes_one_click_can_lose_records_or_weaken_a_login() {
    let risky = Regex::new(concat!(
        r"tolerance|snapshot\.mode$|failure\.handling|inconsistent\.schema|malformed|skip|exclude|slot\.name",
        r"|drop\.(on|invalid)|offset|ssl|tls|password|compatibility|delete\.enabled|startup\.mode",
    ))
    .unwrap();
    assert_none(rules(), |rule| {
        let key = rule.set.keys().chain(&rule.unset).find(|key| risky.is_match(key))?;
        Some(format!("it changes {key}"))
    });
}

#[test]
fn every_cause_has_a_known_failure() {
    for cause in BOOK.causes.keys().filter(|cause| **cause != Cause::Unknown) {
        assert!(BOOK.failures.iter().any(|rule| rule.cause == *cause), "{cause:?}");
    }
}
