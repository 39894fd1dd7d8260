package com.snowflake.kafka.connector;

/** The stand-in under the real connector's name, by which Penstock knows what kind of sink it is. */
public final class SnowflakeSinkConnector extends lab.OwnOffsetsSinkConnector {}
