package io.confluent.connect.s3;

/** The stand-in under the real connector's name, by which Penstock knows what kind of sink it is. */
public final class S3SinkConnector extends lab.BufferingSinkConnector {}
