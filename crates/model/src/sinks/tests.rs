use super::*;
use crate::offsets::{OffsetRange, RecordId};
use crate::testing::{config, connector};
use crate::trace::Trace;
use crate::workload::Workload;

const MONGODB: (&str, &str) = (CLASS, "com.mongodb.kafka.connect.MongoSinkConnector");
const REJECTED: &str = "com.mongodb.MongoBulkWriteException: Bulk write operation error on server db:27017. \
    Write errors: [BulkWriteError{index=10, code=121, message='Document failed validation'}].";

/// A sink with a failed task for each of these causes of a failed `put`.
fn failure(settings: &[(&str, &str)], causes: &[&str]) -> TaskFailure {
    let mut sink = Workload {
        config: config(settings),
        ..connector("RUNNING", &vec!["FAILED"; causes.len()])
    };
    for (task, cause) in sink.parts.iter_mut().zip(causes) {
        let outer = "ConnectException: Exiting WorkerSinkTask due to unrecoverable exception.";
        task.trace = Some(Trace::new(format!("{outer}\nCaused by: {cause}")));
    }
    TaskFailure::of(&sink).unwrap()
}

#[test]
fn each_profile_is_reached_by_each_of_its_classes() {
    for profile in PROFILES.iter() {
        for class in &profile.classes {
            let config =
                profile.when.clone().into_iter().chain([(CLASS.into(), class.clone())]).collect();
            assert!(std::ptr::eq(Sink::of(&config).profile.unwrap(), profile), "{class}");
        }
    }
}

#[test]
fn an_alias_has_a_profile_unless_vendors_share_it() {
    let name = |class| Sink::of(&config(&[(CLASS, class)])).name();
    assert_eq!(name("IcebergSink"), "Iceberg's sink");
    assert_eq!(name("MongoSinkConnector"), "MongoDB's sink");
    assert_eq!([name("JdbcSink"), name("com.example.MongoSinkConnector")], ["The sink"; 2]);
}

#[test]
fn the_time_that_records_are_held_has_defaults_and_settings() {
    let seconds = |settings: &[(&str, &str)]| Sink::of(&config(settings)).flush_time().as_secs();
    let iceberg = (CLASS, "IcebergSink");
    assert_eq!(seconds(&[iceberg]), 330);
    assert_eq!(seconds(&[iceberg, ("iceberg.control.commit.interval-ms", "10000")]), 40);
    assert_eq!(seconds(&[(CLASS, "SnowflakeSink")]), 120);
    assert_eq!(seconds(&[(CLASS, "S3Sink"), ("rotate.interval.ms", "-1")]), 0);
    assert_eq!(seconds(&[(CLASS, "a.Fork"), ("rotate.interval.ms", "60000")]), 60);
    assert_eq!(seconds(&[MONGODB]), 0);
}

#[test]
fn a_sink_that_is_set_to_gather_records_commits_on_a_flush() {
    let commits = |settings: &[(&str, &str)]| Sink::of(&config(settings)).commits();
    assert_eq!(commits(&[(CLASS, "ClickHouseSink")]), Some(Commits::AfterPut));
    assert_eq!(
        commits(&[(CLASS, "ClickHouseSink"), ("bufferCount", "50")]),
        Some(Commits::OnFlush)
    );
    assert_eq!(commits(&[(CLASS, "a.Fork"), ("flush.size", "50")]), Some(Commits::OnFlush));
    assert_eq!(commits(&[(CLASS, "a.Fork")]), None);
}

#[test]
fn traces_place_their_records() {
    let at_15 = Some(Place::Record("a.b-c:2:15".parse::<RecordId>().unwrap()));
    for (class, cause) in [
        (
            "IcebergSink",
            "DataException: An error occurred converting record, topic: a.b-c, partition, 2, offset: 15",
        ),
        (
            "io.confluent.connect.jdbc.JdbcSinkConnector",
            "requires records with a non-null key, but found record at (topic='a.b-c',partition=2,offset=15,timestamp=1) with a null key",
        ),
        (
            "ElasticsearchSink",
            "DataException: record from topic=a.b-c partition=2 offset=15 has a null value",
        ),
        (
            "OpenSearchSink",
            "Sink record with key of k and null value encountered for topic/partition/offset a.b-c/2/15 (to ignore",
        ),
    ] {
        assert_eq!(failure(&[(CLASS, class)], &[cause]).place, at_15, "{class}");
        assert_eq!(failure(&[(CLASS, "a.Other")], &[cause]).place, None);
    }
    let batch = "Topic: [t], Partition: [0], MinOffset: [5], MaxOffset: [29], (QueryId: [x])";
    assert_eq!(
        failure(&[(CLASS, "ClickHouseSink"), ("exactlyOnce", "TRUE")], &[batch]).place,
        Some(Place::Batch("t:0:5-29".parse::<OffsetRange>().unwrap()))
    );
}

#[test]
fn an_index_counts_only_where_the_batch_is_the_poll() {
    let index = |settings: &[(&str, &str)]| {
        failure(&[&[MONGODB], settings].concat(), &[REJECTED]).proving_index()
    };
    let transform = |class| index(&[("transforms", "a"), ("transforms.a.type", class)]);
    assert_eq!(index(&[("max.batch.size", "0"), ("bulk.write.ordered", "TRUE")]), Some(10));
    assert_eq!(transform("org.apache.kafka.connect.transforms.MaskField$Value"), Some(10));
    assert_eq!(transform("org.apache.kafka.connect.transforms.Filter"), None);
    for setting in [
        ("max.batch.size", "100"),
        ("topic.override.orders.max.batch.size", "100"),
        ("bulk.write.ordered", "false"),
        ("namespace.mapper", "a.ByField"),
        ("change.data.capture.handler", "a.Handler"),
        ("writemodel.strategy", "a.Custom"),
    ] {
        assert_eq!(index(&[setting]), None, "{setting:?}");
    }
    assert_eq!(failure(&[MONGODB], &[REJECTED, REJECTED]).proving_index(), Some(10));
    assert_eq!(
        failure(&[MONGODB], &[REJECTED, &REJECTED.replace("=10", "=2")]).proving_index(),
        None
    );
    let own_duplicate =
        REJECTED.replace("index=10, code=121, message='", "index=0, code=11000, message='E11000 ");
    assert_eq!(failure(&[MONGODB], &[&own_duplicate]).proving_index(), None);
}

#[test]
fn a_failed_batch_may_be_written_unless_the_profile_rules_that_out() {
    let debezium = (CLASS, "io.debezium.connector.jdbc.JdbcSinkConnector");
    assert!(failure(&[MONGODB], &[REJECTED]).may_have_written);
    assert!(
        !failure(&[MONGODB], &["DataException: Could not create write model"]).may_have_written
    );
    assert!(failure(&[debezium], &["a.Boom"]).may_have_written);
    assert!(!failure(&[debezium, ("insert.mode", "upsert")], &["a.Boom"]).may_have_written);
    assert!(failure(&[(CLASS, "a.Other")], &["a.Boom"]).may_have_written);
}

#[test]
fn an_outage_or_a_neighbours_error_blames_no_record() {
    for cause in [
        "com.mongodb.MongoTimeoutException: Timed out after 30000 ms while waiting to connect",
        "com.mongodb.kafka.connect.sink.dlq.WriteSkippedException",
        "java.lang.RuntimeException: BEFORE_PROCESSING: State CONTAINS given [1] records",
    ] {
        assert_eq!(failure(&[MONGODB], &[REJECTED, cause]).blame, Blame::NotTheRecord, "{cause}");
    }
}

#[test]
fn a_data_written_event_is_told_by_its_type_and_group() {
    let event = |kind: u8| {
        [&[0xC2, 1, 0, 2][..], b"{}", &[9; 16], &[kind * 2, 0x80, 0x80, 1, 4], b"gr", b"rest"]
            .concat()
    };
    assert!(is_data_written(&event(1), "gr"));
    assert!(!is_data_written(&event(1), "g") && !is_data_written(&event(2), "gr"));
    assert!((0..28).all(|length| !is_data_written(&event(1)[..length], "gr")));
}
