package lab;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Behaves as Snowflake's sink in streaming mode. The target keeps each partition's last offset, and
 * the task seeks past it on open. Until a partition has one, the group's position counts.
 *
 * <p>{@code refuse.text} fails the task after the earlier rows are written. Under {@code
 * errors.tolerance=all}, only that row is diverted.
 */
public class OwnOffsetsSinkConnector extends StandInConnector {
  @Override
  public Class<Task> taskClass() {
    return Task.class;
  }

  public static final class Task extends StandInTask {
    private final Map<TopicPartition, Long> nextOffsets = new HashMap<>();
    private StateFile lastOffsets;

    @Override
    public void start(Map<String, String> config) {
      super.start(config);
      lastOffsets = new StateFile(config);
    }

    @Override
    public void open(Collection<TopicPartition> partitions) {
      for (TopicPartition partition : partitions) {
        String last = lastOffsets.get(partition);
        if (last != null) {
          long next = Long.parseLong(last) + 1;
          nextOffsets.put(partition, next);
          context.offset(partition, next);
        }
      }
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      records.forEach(this::insert);
    }

    private void insert(SinkRecord record) {
      TopicPartition partition = partitionOf(record);
      if (record.kafkaOffset() < nextOffsets.getOrDefault(partition, 0L)) {
        return;
      }
      if (isRefused(record)) {
        DataException error =
            new DataException(
                "Error inserting Records using Streaming API with msg:"
                    + "The given row cannot be converted to the internal format");
        if (!toleratesErrors()) {
          throw error;
        }
        report(record, error);
        return;
      }
      deliver(List.of(record));
      lastOffsets.set(partition, Long.toString(record.kafkaOffset()));
      nextOffsets.put(partition, record.kafkaOffset() + 1);
    }

    @Override
    public Map<TopicPartition, OffsetAndMetadata> preCommit(
        Map<TopicPartition, OffsetAndMetadata> read) {
      Map<TopicPartition, OffsetAndMetadata> own = new HashMap<>();
      nextOffsets.forEach((partition, next) -> own.put(partition, new OffsetAndMetadata(next)));
      return own;
    }

    @Override
    public void close(Collection<TopicPartition> partitions) {
      nextOffsets.keySet().removeAll(partitions);
    }
  }
}
