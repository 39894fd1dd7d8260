package io.confluent.connect.avro;

import java.util.Base64;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;

/** A stand-in under the real converter's name. It passes the body on as base64. */
public final class AvroConverter extends lab.FramedConverter {
  @Override
  public SchemaAndValue toConnectData(String topic, byte[] bytes) {
    if (bytes == null) {
      return SchemaAndValue.NULL;
    }
    byte[] body = body(bytes, "Failed to deserialize data for topic " + topic + " to Avro: ");
    return new SchemaAndValue(Schema.STRING_SCHEMA, Base64.getEncoder().encodeToString(body));
  }
}
