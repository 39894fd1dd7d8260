package lab;

import static org.apache.kafka.common.config.ConfigDef.Importance.LOW;

import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * A sink that misbehaves on request.
 *
 * <ul>
 *   <li>{@code fail.task}: this task fails as it starts, while {@code fail.while.file} exists or is unset.
 *   <li>{@code fail.connector}: the connector itself fails as it starts.
 *   <li>{@code block.while.file}: {@code put} does not return while this file exists, so the task
 *       cannot pause. It creates {@code FILE.entered} once it is blocked.
 *   <li>{@code output.file}: each value that is delivered becomes a line of this file.
 *   <li>{@code refuse.text}: {@code put} throws, and keeps nothing, if a value contains this.
 *   <li>{@code buffer.records}: a partition is delivered and committed only in lots of this many.
 *       What is still buffered when the task ends is dropped, to be read again.
 *   <li>{@code invalid.while.file}: every config is invalid while this file exists.
 *   <li>{@code validate.seconds}: checking a config takes this long.
 * </ul>
 */
public final class LabSinkConnector extends StandInConnector {
  @Override
  public Class<Task> taskClass() {
    return Task.class;
  }

  @Override
  public void start(Map<String, String> config) {
    if (config.containsKey("fail.connector")) {
      throw new IllegalStateException("The connector cannot start");
    }
    super.start(config);
  }

  @Override
  public ConfigDef config() {
    ConfigDef.Validator absent =
        (name, file) -> {
          if (file != null && Files.exists(Path.of(file.toString()))) {
            throw new ConfigException(name, file, "The target cannot be checked");
          }
        };
    ConfigDef.Validator slow = (name, seconds) -> LockSupport.parkNanos((Integer) seconds * 1_000_000_000L);
    return new ConfigDef()
        .define("validate.seconds", ConfigDef.Type.INT, 0, slow, LOW, "A delay.")
        .define("invalid.while.file", ConfigDef.Type.STRING, null, absent, LOW, "A switch.")
        .define("connection.password", ConfigDef.Type.PASSWORD, null, LOW, "The target's password.")
        .define("door.code", ConfigDef.Type.PASSWORD, null, LOW, "A secret that its name does not give away.")
        .define("buffer.records", ConfigDef.Type.INT, 0, LOW, "How many records make a lot.");
  }

  public static final class Task extends StandInTask {
    private final Map<TopicPartition, List<SinkRecord>> buffers = new HashMap<>();
    private final Map<TopicPartition, OffsetAndMetadata> flushed = new HashMap<>();
    private String blocker;
    private int lot;

    @Override
    public void start(Map<String, String> config) {
      super.start(config);
      blocker = config.get("block.while.file");
      lot = Integer.parseInt(config.getOrDefault("buffer.records", "0"));
      String condition = config.get("fail.while.file");
      boolean chosen = config.get("task.number").equals(config.get("fail.task"));
      if (chosen && (condition == null || Files.exists(Path.of(condition)))) {
        // Drivers really do echo the URL, password and all.
        String url = config.getOrDefault("connection.url", "the database");
        throw new org.apache.kafka.connect.errors.ConnectException(
            "Could not open a connection", new ConnectException("Connection refused by " + url));
      }
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      while (blocker != null && Files.exists(Path.of(blocker))) {
        Path.of(blocker + ".entered").toFile().mkdir();
        LockSupport.parkNanos(20_000_000);
      }
      for (SinkRecord record : records) {
        if (isRefused(record)) {
          throw new IllegalArgumentException("The target will not take this one");
        }
      }
      if (lot == 0) {
        deliver(records);
        return;
      }
      for (SinkRecord record : records) {
        TopicPartition partition = partitionOf(record);
        List<SinkRecord> buffer = buffers.computeIfAbsent(partition, key -> new ArrayList<>());
        buffer.add(record);
        if (buffer.size() == lot) {
          deliver(buffers.remove(partition));
          flushed.put(partition, new OffsetAndMetadata(record.kafkaOffset() + 1));
        }
      }
    }

    @Override
    public Map<TopicPartition, OffsetAndMetadata> preCommit(
        Map<TopicPartition, OffsetAndMetadata> read) {
      return lot == 0 ? read : new HashMap<>(flushed);
    }

    @Override
    public void close(Collection<TopicPartition> partitions) {
      buffers.keySet().removeAll(partitions);
      flushed.keySet().removeAll(partitions);
    }
  }
}
