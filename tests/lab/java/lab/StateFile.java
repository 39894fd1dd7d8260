package lab;

import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.TopicPartition;

/** What a target remembers about each partition. It is the file {@code NAME.state}, for all tasks. */
final class StateFile {
  private final Path path;

  StateFile(Map<String, String> config) {
    path = Path.of(config.get("name") + ".state");
  }

  /** Null if nothing is stored. */
  String get(TopicPartition partition) {
    synchronized (StateFile.class) {
      return load().getProperty(partition.toString());
    }
  }

  void set(TopicPartition partition, String value) {
    synchronized (StateFile.class) {
      Properties all = load();
      all.setProperty(partition.toString(), value);
      try (Writer writer = Files.newBufferedWriter(path)) {
        all.store(writer, null);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }

  private Properties load() {
    Properties all = new Properties();
    if (Files.exists(path)) {
      try (Reader reader = Files.newBufferedReader(path)) {
        all.load(reader);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
    return all;
  }
}
