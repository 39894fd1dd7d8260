package io.confluent.connect.json;

import java.nio.charset.StandardCharsets;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;

/** A stand-in under the real converter's name. It passes the body on as text. */
public final class JsonSchemaConverter extends lab.FramedConverter {
  @Override
  public SchemaAndValue toConnectData(String topic, byte[] bytes) {
    if (bytes == null) {
      return SchemaAndValue.NULL;
    }
    String complaint =
        "Converting byte[] to Kafka Connect data failed due to serialization error of topic %s: ";
    byte[] body = body(bytes, complaint.formatted(topic));
    return new SchemaAndValue(Schema.STRING_SCHEMA, new String(body, StandardCharsets.UTF_8));
  }
}
