package com.clickhouse.kafka.connect;

/** The stand-in under the real connector's name, by which Penstock knows what kind of sink it is. */
public final class ClickHouseSinkConnector extends lab.RangeSinkConnector {}
