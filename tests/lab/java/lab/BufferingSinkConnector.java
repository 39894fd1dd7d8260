package lab;

import static org.apache.kafka.common.config.ConfigDef.Importance.HIGH;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Behaves as Confluent's S3 sink: it commits only finished files, and drops open ones on close.
 *
 * <ul>
 *   <li>{@code flush.size}: how many records of a partition make a file. It is required.
 *   <li>{@code behavior.on.null.values}: {@code fail}, {@code ignore} or {@code write}.
 *   <li>{@code report.null.values.to.dlq}: whether an ignored tombstone is reported, as by default.
 *   <li>{@code refuse.text}: a format error. With a reporter, only that record is diverted.
 * </ul>
 */
public class BufferingSinkConnector extends StandInConnector {
  @Override
  public Class<Task> taskClass() {
    return Task.class;
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef().define("flush.size", ConfigDef.Type.INT, HIGH, "Records in a file.");
  }

  public static final class Task extends StandInTask {
    private final Map<TopicPartition, List<SinkRecord>> openFiles = new HashMap<>();
    private final Map<TopicPartition, OffsetAndMetadata> finished = new HashMap<>();

    @Override
    public void put(Collection<SinkRecord> records) {
      // The whole batch is checked first, so a tombstone also holds back the records before it.
      List<SinkRecord> wanted = records.stream().filter(this::isWanted).toList();
      wanted.forEach(this::write);
    }

    private boolean isWanted(SinkRecord record) {
      String behavior = config.getOrDefault("behavior.on.null.values", "fail");
      if (record.value() != null || behavior.equalsIgnoreCase("write")) {
        return true;
      }
      if (!behavior.equalsIgnoreCase("ignore")) {
        // The stray quote is in the real message.
        throw new ConnectException(
            "Null valued records are not writeable with current behavior.on.null.values 'settings.");
      }
      if (Boolean.parseBoolean(config.getOrDefault("report.null.values.to.dlq", "true"))) {
        report(record, new DataException("Skipping null value record."));
      }
      return false;
    }

    private void write(SinkRecord record) {
      if (isRefused(record)) {
        DataException error = new DataException("The format cannot hold this value");
        if (context.errantRecordReporter() == null) {
          throw new ConnectException(error);
        }
        report(record, error);
        return;
      }
      TopicPartition partition = partitionOf(record);
      List<SinkRecord> file = openFiles.computeIfAbsent(partition, key -> new ArrayList<>());
      file.add(record);
      if (file.size() >= Integer.parseInt(config.get("flush.size"))) {
        deliver(openFiles.remove(partition));
        finished.put(partition, new OffsetAndMetadata(record.kafkaOffset() + 1));
      }
    }

    @Override
    public Map<TopicPartition, OffsetAndMetadata> preCommit(
        Map<TopicPartition, OffsetAndMetadata> read) {
      Map<TopicPartition, OffsetAndMetadata> sinceLastCommit = new HashMap<>(finished);
      finished.clear();
      return sinceLastCommit;
    }

    @Override
    public void close(Collection<TopicPartition> partitions) {
      openFiles.keySet().removeAll(partitions);
      finished.keySet().removeAll(partitions);
    }
  }
}
