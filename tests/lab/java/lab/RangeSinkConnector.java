package lab;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Behaves as ClickHouse's sink. It notes each batch's range of offsets before and after the insert,
 * and judges the next batch by that note.
 *
 * <ul>
 *   <li>{@code exactlyOnce=true}: the notes outlive the task.
 *   <li>{@code refuse.text}: the insert of that partition's whole batch fails.
 *   <li>{@code errors.tolerance=all}: a batch that fails is diverted whole.
 * </ul>
 */
public class RangeSinkConnector extends StandInConnector {
  @Override
  public Class<Task> taskClass() {
    return Task.class;
  }

  private record Range(long first, long last, boolean isInserted) {
    static Range of(List<SinkRecord> batch, boolean isInserted) {
      long last = batch.get(batch.size() - 1).kafkaOffset();
      return new Range(batch.get(0).kafkaOffset(), last, isInserted);
    }

    static Range parse(String text) {
      String[] words = text.split(" ");
      boolean isInserted = words[2].equals("AFTER_PROCESSING");
      return new Range(Long.parseLong(words[0]), Long.parseLong(words[1]), isInserted);
    }

    @Override
    public String toString() {
      return first + " " + last + (isInserted ? " AFTER_PROCESSING" : " BEFORE_PROCESSING");
    }
  }

  public static final class Task extends StandInTask {
    private final Map<TopicPartition, Range> inMemory = new HashMap<>();
    private StateFile onFile;

    @Override
    public void start(Map<String, String> config) {
      super.start(config);
      if (Boolean.parseBoolean(config.get("exactlyOnce"))) {
        onFile = new StateFile(config);
      }
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      Map<TopicPartition, List<SinkRecord>> batches = new LinkedHashMap<>();
      for (SinkRecord record : records) {
        batches.computeIfAbsent(partitionOf(record), key -> new ArrayList<>()).add(record);
      }
      for (List<SinkRecord> batch : batches.values()) {
        try {
          process(batch);
        } catch (RuntimeException error) {
          if (!toleratesErrors()) {
            throw new RuntimeException("Number of records: " + batch.size(), error);
          }
          batch.forEach(record -> report(record, error));
        }
      }
    }

    private void process(List<SinkRecord> batch) {
      Range noted = noted(partitionOf(batch.get(0)));
      if (noted == null) {
        noteAndInsert(batch);
      } else if (noted.isInserted) {
        followSuccess(noted, batch);
      } else {
        followFailure(noted, batch);
      }
    }

    private void followSuccess(Range noted, List<SinkRecord> batch) {
      Range given = Range.of(batch, false);
      if (given.last > noted.last) {
        noteAndInsert(within(batch, noted.last + 1, given.last));
      } else if (given.last == noted.last || given.first >= noted.first) {
        // The target has these already.
      } else if (given.first == 0) {
        noteAndInsert(batch);
      } else {
        throw new RuntimeException(
            "AFTER_PROCESSING: State MISMATCH as batch already processed - skipping %s, storedMinOffset: [%d], storedMaxOffset: [%d]"
                .formatted(describe(batch), noted.first, noted.last));
      }
    }

    private void followFailure(Range noted, List<SinkRecord> batch) {
      Range given = Range.of(batch, false);
      if (given.last == noted.last && given.first <= noted.first) {
        insert(within(batch, noted.first, noted.last));
      } else if (given.first > noted.last) {
        insert(batch);
      } else if (given.first >= noted.first && given.last <= noted.last) {
        throw new RuntimeException("BEFORE_PROCESSING: State CONTAINS given " + describe(batch));
      } else if (given.last > noted.last) {
        retry(noted, within(batch, given.first, noted.last));
        noteAndInsert(within(batch, noted.last + 1, given.last));
      } else if (given.first == 0) {
        noteAndInsert(batch);
      } else {
        throw new RuntimeException(
            "BEFORE_PROCESSING: ERROR State given %s, expectedMinOffset: [%d], expectedMaxOffset: [%d]"
                .formatted(describe(batch), noted.first, noted.last));
      }
    }

    /** Only the same range is inserted again. A part of it is lost unless there is a reporter. */
    private void retry(Range failed, List<SinkRecord> overlap) {
      if (Range.of(overlap, false).equals(failed)) {
        insert(overlap);
        return;
      }
      Exception error = new DuplicateException(partitionOf(overlap.get(0)));
      overlap.forEach(record -> report(record, error));
    }

    private void noteAndInsert(List<SinkRecord> batch) {
      note(batch, false);
      insert(batch);
    }

    private void insert(List<SinkRecord> batch) {
      if (batch.stream().anyMatch(this::isRefused)) {
        TopicPartition partition = partitionOf(batch.get(0));
        Range range = Range.of(batch, false);
        String query =
            "Topic: [%s], Partition: [%d], MinOffset: [%d], MaxOffset: [%d], (QueryId: [%s])"
                .formatted(
                    partition.topic(), partition.partition(), range.first, range.last, UUID.randomUUID());
        String reason =
            "Code: 27. DB::Exception: Cannot parse input. (CANNOT_PARSE_INPUT_ASSERTION_FAILED)";
        throw new RuntimeException(query, new RuntimeException(reason));
      }
      deliver(batch.stream().filter(record -> record.value() != null).toList());
      note(batch, true);
    }

    private Range noted(TopicPartition partition) {
      if (onFile == null) {
        return inMemory.get(partition);
      }
      String text = onFile.get(partition);
      return text == null ? null : Range.parse(text);
    }

    private void note(List<SinkRecord> batch, boolean isInserted) {
      TopicPartition partition = partitionOf(batch.get(0));
      Range range = Range.of(batch, isInserted);
      if (onFile == null) {
        inMemory.put(partition, range);
      } else {
        onFile.set(partition, range.toString());
      }
    }

    private static List<SinkRecord> within(List<SinkRecord> batch, long first, long last) {
      return batch.stream()
          .filter(record -> first <= record.kafkaOffset() && record.kafkaOffset() <= last)
          .toList();
    }

    private static String describe(List<SinkRecord> batch) {
      TopicPartition partition = partitionOf(batch.get(0));
      Range range = Range.of(batch, false);
      return "[%d] records for topic: [%s], partition: [%d], minOffset: [%d], maxOffset: [%d]"
          .formatted(batch.size(), partition.topic(), partition.partition(), range.first, range.last);
    }
  }

  private static final class DuplicateException extends RuntimeException {
    DuplicateException(TopicPartition partition) {
      super("Taken for a duplicate in " + partition);
    }
  }
}
