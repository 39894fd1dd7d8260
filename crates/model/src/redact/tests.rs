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

#[test]
fn secrets_of_real_connectors_are_masked_in_every_shape() {
    for (key, template) in [
        ("azure.datalake.gen2.client.key", "§"),
        ("salesforce.consumer.key", "§"),
        ("http.request.sensitive.headers", "§"),
        ("query.masked", "§"),
        ("neo4j.authentication.kerberos.ticket", "§"),
        ("functions.headers", "Accept: text/plain| x-functions-key: § |X-Retries:3"),
        ("plain.headers", "Token:§"),
        ("http.headers.X-Tenant", "§"),
        ("http.api.url", "https://h/v1/${topic}?format=json&key=§&debug=true&id=${key}#top"),
        ("vault.connection.url", "jdbc:sqlserver://h;keyVaultProviderClientKey=§"),
        ("db2.connection.url", "jdbc:db2://h:50000/d:password=§;user=ops;"),
        ("camel.kamelet.nats-source.servers", "ops:§@h:4222,ops:§@i:4222"),
        ("note", "see https://hooks.example/services/T01/B02/§ now"),
    ] {
        assert_eq!(config_value(key, &template.replace('§', "aB3")), template.replace('§', MASK));
    }
    for (key, value, shown) in [
        (
            "db2.url",
            "jdbc:db2://h/d:password=a&b;user=ops;",
            "jdbc:db2://h/d:password=********;user=ops;",
        ),
        (
            "camel.sink.url",
            "ftp://h/out?password=RAW(a&b)&x=1",
            "ftp://h/out?password=********&x=1",
        ),
        ("camel.component.slack.webhookUrl", "https://h/hook/abc", MASK),
    ] {
        assert_eq!(config_value(key, value), shown);
    }
}

#[test]
fn a_boolean_is_never_a_secret() {
    let pairs = [("iceberg.catalog.token-refresh-enabled", "true"), ("schemas.enable", "true")];
    assert!(config(&pairs).masked().iter().all(|entry| !entry.masked));
}

#[test]
fn settings_about_headers_stay() {
    for (key, value) in [
        ("header.converter", "org.apache.kafka.connect.storage.SimpleHeaderConverter"),
        ("transforms.drop.headers", "trace,origin"),
        ("errors.deadletterqueue.context.headers.enable", "true"),
        ("http.headers", "Content-Type:application/json,Authorization:Bearer ${file:/run/a:token}"),
        ("header.separator", "|"),
    ] {
        assert_eq!(config_value(key, value), value);
    }
}

#[test]
fn what_a_plugin_declares_is_masked_under_its_prefix() {
    let mut secrets = PluginSecrets::default();
    secrets.add("Sink", ["pin".to_owned()]);
    secrets.add("Cipher", ["salt".to_owned()]);
    let mut config = config(&[
        ("connector.class", "Sink"),
        ("note", "the pin is 4711"),
        ("pin", "4711"),
        ("salt", "coarse"),
        ("transforms.a.salt", "pepper"),
        ("transforms.a.type", "Cipher"),
        ("value.converter", "Cipher"),
        ("value.converter.salt", "${env:SALT}"),
    ]);
    secrets.mark(&mut config);
    let masked = config.masked().into_iter().filter(|entry| entry.masked);
    assert_eq!(
        masked.map(|entry| entry.key).collect::<Vec<_>>(),
        ["note", "pin", "transforms.a.salt"]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn masking_twice_changes_nothing_more(
        key in "(x\\.headers|url|x\\.header\\.A)",
        value in "(https://h/\\?|a=|é|&|,|:| |\\||Token|longvalue){0,9}",
    ) {
        let once = config_value(&key, &value);
        prop_assert_eq!(config_value(&key, &once), once);
    }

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
