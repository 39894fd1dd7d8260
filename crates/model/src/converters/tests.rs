//! Agreement with the real converters is tested on the lab. These cover what it cannot run.

use proptest::prelude::*;

use super::*;
use crate::record::{Decoded, Raw, Undecodable};
use crate::testing::{config, connector, seeded};

fn checks(settings: &[(&str, &str)], trace: &str) -> Checks {
    let mut sink = Workload { config: config(settings), ..connector("RUNNING", &["FAILED"]) };
    sink.parts[0].trace = Some(Trace::new(trace.into()));
    Checks::for_sink(&sink, false)
}

fn record(key: Option<&[u8]>, value: Option<&[u8]>) -> Record {
    Record {
        offset: 0,
        timestamp: None,
        key: key.map(Into::into),
        value: value.map(Into::into),
        headers: Vec::new(),
    }
}

#[test]
fn a_registry_converter_is_checked_for_its_frame_and_says_so() {
    let checks = checks(&[("value.converter", "io.confluent.connect.avro.AvroConverter")], "");
    assert_eq!(checks.fault(&record(None, Some(b"\0\0\0\0\x07data")), &Raw), None);
    assert!(
        checks
            .fault(&record(None, Some(b"{\"a\":1}")), &Raw)
            .unwrap()
            .reason
            .starts_with("AvroConverter cannot read the value")
    );
    assert!(
        checks.notes().iter().any(|note| note.contains("only for a zero byte and a schema id"))
    );
}

#[test]
fn a_namesake_from_another_vendor_is_not_checked() {
    assert!(
        !checks(&[("value.converter", "io.apicurio.registry.utils.converter.AvroConverter")], "")
            .can_fail()
    );
}

#[test]
fn an_id_in_apicurios_header_is_a_fault_only_for_a_converter_known_to_be_confluents() {
    let headers = vec![("apicurio.value.globalId".into(), Some(7_u64.to_be_bytes().into()))];
    let bare = Record { headers, ..record(None, Some(b"\x02")) };
    let fault = |class| checks(&[("value.converter", class)], "").fault(&bare, &Raw);
    assert_eq!(fault("AvroConverter"), None);
    assert!(fault("io.confluent.connect.avro.AvroConverter").is_some());

    let trace = "DataException: Converting byte[] to Kafka Connect data failed\n\tat io.apicurio.AvroConverter.toConnectData(A.java:1)";
    let inferred = checks(&[], trace).inferring(Some(Field::Value));
    assert!(inferred.can_fail());
    assert_eq!(inferred.fault(&bare, &Raw), None);
}

#[test]
fn a_missing_key_is_a_fault_only_when_the_trace_says_so() {
    let keyless = record(None, Some(b"v"));
    assert_eq!(checks(&[], "a.Boom").fault(&keyless, &Raw), None);
    let needs_key = checks(&[], "DataException: Key is used as document id and can not be null.");
    assert_eq!(
        needs_key.fault(&keyless, &Raw).unwrap().reason,
        "It has no key, and the sink needs one"
    );
    assert_eq!(needs_key.fault(&record(Some(b"k"), None), &Raw), None);
}

const JSON: &str = "org.apache.kafka.connect.json.JsonConverter";
const STRING: &str = "org.apache.kafka.connect.storage.StringConverter";
const NOT_JSON: &str = "DataException: Converting byte[] to Kafka Connect data failed\n\tat a.json.JsonConverter.toConnectData(J.java:1)";

#[test]
fn the_records_tell_which_field_the_workers_converter_is_for() {
    let pair = |key: &str, value: &str| record(Some(key.as_bytes()), Some(value.as_bytes()));
    let field = |settings, delivered: &[Record], waiting: &[Record]| {
        checks(settings, NOT_JSON).likeliest_field(delivered, waiting, &Raw)
    };
    assert_eq!(field(&[], &[], &[pair("k", "1"), pair("k", "{")]), Some(Field::Value));
    assert_eq!(field(&[], &[], &[pair("1", "v"), pair("{", "v")]), Some(Field::Key));
    assert_eq!(field(&[], &[pair("1", "v")], &[pair("{", "v")]), Some(Field::Key));
    assert_eq!(field(&[], &[pair("k", "v")], &[pair("{", "{")]), None);
    assert_eq!(field(&[("value.converter", STRING)], &[], &[pair("{", "{")]), Some(Field::Key));

    let inferred = checks(&[], NOT_JSON).inferring(Some(Field::Value));
    let fault = inferred.fault(&pair("{", "{"), &Raw).unwrap();
    assert!(fault.reason.contains("the value: it ends too early") && !fault.is_certain);
    assert!(inferred.notes()[0].contains("taken to be JsonConverter"));
}

#[test]
fn only_a_tested_class_that_alone_explains_the_failure_is_evidence() {
    let judged = |settings: &[(&str, &str)], trace| {
        let checks =
            checks(&[settings, &[("value.converter.schemas.enable", "false")]].concat(), trace);
        assert!(!checks.needs_samples());
        assert_eq!(checks.fault(&record(Some(b"1"), Some(b"1")), &Raw), None);
        let fault = checks.fault(&record(Some(b"1"), Some(b"{")), &Raw).unwrap();
        (fault.is_certain, fault.evidence)
    };
    let both = [("value.converter", JSON), ("key.converter", STRING)];
    assert_eq!(judged(&both, NOT_JSON), (true, Evidence::ConverterCheck));
    assert_eq!(judged(&both, "a.Boom"), (true, Evidence::Forecast));
    assert_eq!(judged(&both[..1], NOT_JSON), (true, Evidence::Forecast));
    for alias in ["Json", "JsonConverter"] {
        assert_eq!(judged(&[("value.converter", alias)], NOT_JSON), (false, Evidence::Forecast));
    }
}

#[test]
fn a_missing_schema_is_a_fault_only_when_the_trace_says_so() {
    struct Empty;
    impl Decode for Empty {
        fn decode(&self, _: Encoded) -> Option<Result<Decoded, Undecodable>> {
            Some(Err(Undecodable::schema_missing(7)))
        }
    }
    let avro = [("value.converter", "io.confluent.connect.avro.AvroConverter")];
    let fault =
        |trace| checks(&avro, trace).fault(&record(None, Some(b"\0\0\0\0\x07data")), &Empty);
    assert_eq!(fault("SerializationException: Unknown magic byte!"), None);
    assert!(fault("RestClientException: Schema 7 not found; error code: 40403").is_some());
}

#[test]
fn a_json_schema_body_may_hold_numbers_that_are_not_finite() {
    let checks =
        checks(&[("value.converter", "io.confluent.connect.json.JsonSchemaConverter")], "");
    let fault = |body: &str| {
        checks.fault(&record(None, Some(&[b"\0\0\0\0\x07", body.as_bytes()].concat())), &Raw)
    };
    assert_eq!([fault(r#"{"a":NaN}"#), fault("[-Infinity]")], [None, None]);
    assert!(fault("{").is_some());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..seeded() })]

    #[test]
    fn whatever_is_standard_json_passes_and_nothing_panics(text in r#"(\{|\}|\[|\]|"a"|"\\u00e9"|:|,|-?[0-9]|\.5|e1|true|null| |\x00){0,7}"#) {
        let is_standard = serde_json::from_str::<serde_json::Value>(&text).is_ok();
        prop_assert!(jackson::parse(text.as_bytes()).is_ok() || !is_standard);
    }
}
