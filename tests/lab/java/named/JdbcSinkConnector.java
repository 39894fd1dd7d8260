package io.confluent.connect.jdbc;

/** The stand-in under the real connector's name, by which Penstock knows what kind of sink it is. */
public final class JdbcSinkConnector extends lab.DatabaseSinkConnector {}
