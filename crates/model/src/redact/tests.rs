use proptest::prelude::*;

use super::*;
use crate::testing::{config, seeded};

fn config_value(key: &str, value: &str) -> String {
    Redactor::default().config_value(key, value)
}

#[test]
fn a_key_is_a_secret_by_its_name_or_by_how_its_value_looks() {
    assert_eq!(config_value("connect.cosmos.master.key", "short"), MASK);
    assert_eq!(config_value("vendor.write.key", "Zm9vYmFyMTIzNDU2Nzg5MA=="), MASK);
    assert_eq!(config_value("partition.key", "customer_billing_region"), "customer_billing_region");
}

#[test]
fn a_secret_repeated_under_another_key_is_masked_there_too() {
    let pairs =
        [("class", "org.kafka.connect.Json"), ("note", "use connect"), ("password", "connect")];
    let shown: Vec<_> = config(&pairs).masked().into_iter().map(|entry| entry.value).collect();
    assert_eq!(shown, ["org.kafka.connect.Json", "use ********", MASK]);
}

#[test]
fn separators_inside_a_password_do_not_end_it() {
    for (template, secret) in [
        ("jdbc:sqlserver://db;password=§;encrypt=true", "ab&cd"),
        ("amqp://app:§@broker/vhost", "ab/cd"),
        ("https://§@git.example/repo", "0123456789abcdef0123"),
    ] {
        assert_eq!(
            Redactor::default().text(&template.replace('§', secret)),
            template.replace('§', MASK)
        );
    }
}

#[test]
fn secret_keys_are_masked_whole() {
    for key in [
        "connection.password",
        "aws.secret.access.key",
        "consumer.override.sasl.jaas.config",
        "value.converter.basic.auth.user.info",
        "snowflake.private.key",
        "splunk.hec.token",
        "clientSecret",
        "DD_API_KEY",
        "keyfile",
        "db.pass",
    ] {
        assert_eq!(config_value(key, "hunter2"), MASK, "{key}");
    }
}

#[test]
fn ordinary_values_and_references_stay() {
    for (key, value) in [
        ("key.converter", "org.apache.kafka.connect.json.JsonConverter"),
        ("pk.mode", "record_key"),
        ("url", "http://a:9200,http://b:9200/users/me@example"),
        ("basic.auth.credentials.source", "USER_INFO"),
        ("sasl.oauthbearer.token.endpoint.url", "https://login.example:8443/token"),
        ("connection.password", "${file:/run/db.properties:password}"),
        ("connection.url", "jdbc:mysql://db/x?password=${env:DB_PASSWORD}"),
        ("connection.password", ""),
    ] {
        assert_eq!(config_value(key, value), value);
    }
}

#[test]
fn secrets_inside_text_are_masked_in_place() {
    for template in [
        "jdbc:postgresql://db:5432/shop?user=app&password=§&ssl=true",
        "jdbc:sqlserver://db;user=app;Password={§};encrypt=true",
        "jdbc:oracle:thin:app/§@db:1521/shop",
        "mongodb+srv://app:§@cluster0.example/shop",
        "PlainLoginModule required username=\"app\" password=\"§\";",
        "PlainLoginModule required username='app' password = '§';",
        "{\"user\": \"app\", \"private_key\": \"§\"}",
        "Accept:text/plain,Authorization: Bearer §,X-Id:1",
        "X-Api-Key:§,Accept:text/plain",
        "X-Auth-Token: §",
        "Authorization: ApiKey §",
        "https://blob.example/c?sv=1&sig=§&sp=r",
        "Endpoint=sb://x/;SharedAccessKeyName=root;SharedAccessKey=§",
        "ALTER USER 'app'@'%' IDENTIFIED BY '§' RETAIN CURRENT PASSWORD",
        "-----BEGIN RSA PRIVATE KEY-----§-----END RSA PRIVATE KEY-----",
    ] {
        let masked = Redactor::default().text(&template.replace('§', "h@nter2!"));
        assert_eq!(masked, template.replace('§', MASK));
    }
}

#[test]
fn error_messages_about_passwords_stay_readable() {
    for text in [
        "FATAL: password authentication failed for user \"app\"",
        "Access denied for user 'app'@'10.0.0.1' (using password: YES)",
        "Unrecognized token 'id': was expecting (JSON String, Number or token 'null')",
    ] {
        assert_eq!(Redactor::default().text(text), text);
    }
}

#[test]
fn a_short_password_is_masked_only_as_a_word() {
    let redactor = Redactor::for_config(&config(&[("database.password", "postgres")]));
    assert_eq!(
        redactor.text("org.postgresql.Driver refused 'postgres'"),
        "org.postgresql.Driver refused '********'"
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_configured_secret_never_survives_in_a_trace(
        secret in "[A-Za-z0-9!#%+=_é-]{12,24}",
        before in "\\PC{0,40}",
        after in "\\PC{0,40}",
        in_url: bool,
    ) {
        let url = format!("postgres://app:{secret}@db/shop");
        let entry = if in_url { ("url", url.as_str()) } else { ("password", secret.as_str()) };
        let masked = Redactor::for_config(&config(&[entry])).text(&format!("{before}{secret}{after}"));
        prop_assert!(!masked.contains(&secret));
    }
}
