use proptest::prelude::*;

use super::*;
use crate::connect::{NAME, TASKS};
use crate::testing::{config, seeded};

const BARE: &str =
    r#""connector.class": "B", "tasks.max": 2, "ratio": 1.10, "on": true, "unset": null"#;
const STRIMZI: &str = "kind: KafkaConnector\nmetadata: {name: a}\nspec:\n  class: B\n  tasksMax: 2\n  config:\n    ratio: 1.10\n    on: true\n";

fn parse(text: &str) -> Result<Vec<ConfigFile>> {
    Format::of(Path::new("-"), text).parse(text)
}

#[test]
fn every_form_gives_the_same_config() {
    let expected =
        config(&[(NAME, "a"), (CLASS, "B"), (TASKS, "2"), ("ratio", "1.10"), ("on", "true")])
            .values();
    let as_json = r#"{"apiVersion": "v", "kind": "KafkaConnector", "metadata": {"name": "a"}, "status": {"config": [1]},
        "spec": {"class": "B", "tasksMax": 2, "config": {"ratio": "1.10", "on": true}}}"#;
    for text in [
        format!(r#"{{"name": "a", {BARE}, "on": true}}"#),
        format!(r#"[{{"name": "a", "type": "sink", "tasks": [], "config": {{{BARE}}}}}]"#),
        "# c\r\nname : a\r\nconnector.class=B \r\ntasks.max 2\r\nratio=1.\\\r\n  10\r\non=true\r\non=true".into(),
        format!("---\n# c\n{STRIMZI}    on: true\n").replace('\n', "\r\n"),
        format!("kind: KafkaConnect\nspec:\n  config: {{a: [1]}}\n---\n{STRIMZI}---\n"),
        format!("kind: List\nitems:\n- kind: KafkaTopic\n- {}", STRIMZI.replace('\n', "\n  ")),
        STRIMZI.replace("KafkaConnector", "Connector").replace("tasksMax", "taskMax").replace("config", "configs"),
        as_json.to_owned(),
        format!("{{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"List\",\n\t\"items\": [{as_json}]\n}}"),
    ] {
        assert_eq!(parse(&text), Ok(vec![ConfigFile { values: expected.clone(), ..ConfigFile::default() }]), "{text}");
    }
}

#[test]
fn each_connector_of_a_file_is_read() {
    let text = format!("{STRIMZI}---\n{}", STRIMZI.replace("name: a", "name: b"));
    let names: Vec<_> =
        parse(&text).unwrap().into_iter().map(|it| it.values[NAME].clone()).collect();
    assert_eq!(names, ["a", "b"]);
}

#[test]
fn a_resources_own_fields_outrank_its_config_and_that_is_said() {
    let file = parse(&format!("{STRIMZI}    tasks.max: 1\n")).unwrap().remove(0);
    assert_eq!(file.values[TASKS], "2");
    assert_eq!(file.ignored, ["the config's tasks.max, since the resource says 2"]);
}

#[test]
fn the_state_to_start_in_is_read() {
    for (text, state) in [
        (
            format!(r#"{{"name": "a", "initial_state": "STOPPED", "config": {{{BARE}}}}}"#),
            InitialState::Stopped,
        ),
        (format!("{STRIMZI}  state: paused\n"), InitialState::Paused),
        (format!("{STRIMZI}  pause: true\n"), InitialState::Paused),
    ] {
        assert_eq!(parse(&text).unwrap()[0].initial_state, Some(state), "{text}");
    }
}

#[test]
fn a_broken_file_gets_its_cause_and_no_secret_is_quoted() {
    let after = |lines: &str| format!("kind: KafkaTopic\n---\n{STRIMZI}{lines}");
    for (text, why) in [
        ("{\n\"password\": \"hunter2\" \"b\": 1}".to_owned(), "line 2, column 23, a comma"),
        (r#"{"password": "hunter2",}"#.into(), "a comma before a closing bracket"),
        (r#"{"topics": ["hunter2"]}"#.into(), "topics is a list"),
        (r#"["hunter2"]"#.into(), "not the kind of value"),
        (r#"{"name": "a", "config": {"name": "b"}}"#.into(), "name two different values"),
        (r#"{"password": "hunter2", "password": "b"}"#.into(), "password two different values"),
        ("password=hunter2\npassword=b".into(), "password two different values"),
        ("password=hunter2".into(), "class"),
        ("a=b\npassword=c:\\users\\hunter2".into(), "at line 2"),
        (after("    on: hunter2\n"), "on two different values"),
        (after("    password: [hunter2]\n"), "password is a list"),
        (
            after("    password: hunter2: x\n"),
            "at line 11, the indentation is wrong, or a value needs quotes",
        ),
        (after("    password: *hunter2\n"), "needs quotes"),
        (after("  state: hunter2\n"), "spec.state must be"),
        (format!("{STRIMZI}---\n{}", STRIMZI.to_lowercase()), "its kind is not KafkaConnector"),
        ("kind: KafkaTopic".into(), "no connector"),
    ] {
        let message = parse(&text).unwrap_err().message;
        assert!(message.contains(why) && !message.contains("hunter2"), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_reads_back(mut values in prop::collection::btree_map("[a-z.:= ]{1,5}x", r#"(null|no|010| |a\t|a\n---|[a-z#*é"'\\:]([\n =]?[a-z1注😀]){0,5})?"#, 0..5)) {
        values.extend([(NAME, "a"), (CLASS, "B")].map(|(key, value)| (key.to_owned(), value.to_owned())));
        for format in [Format::Json, Format::Properties, Format::Yaml] {
            prop_assert_eq!(&format.parse(&format.write(&values).unwrap()).unwrap()[0].values, &values);
        }
    }
}
