package lab;

import java.util.Arrays;
import java.util.Map;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.storage.Converter;

/** A sink's converter that demands a registry's frame, a zero byte and an id, and asks no registry. */
public abstract class FramedConverter implements Converter {
  private static final int FRAME = 5;

  @Override
  public void configure(Map<String, ?> config, boolean isKey) {}

  @Override
  public byte[] fromConnectData(String topic, Schema schema, Object value) {
    throw new DataException("This stand-in is only for sinks");
  }

  /** What follows the frame. {@code complaint} is the message if there is no frame. */
  protected static byte[] body(byte[] bytes, String complaint) {
    if (bytes.length < FRAME || bytes[0] != 0) {
      throw new DataException(complaint, new SerializationException("Unknown magic byte!"));
    }
    return Arrays.copyOfRange(bytes, FRAME, bytes.length);
  }
}
