package lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * A task whose target is a file.
 *
 * <ul>
 *   <li>{@code output.file}: each value that is delivered becomes a line of this file.
 *   <li>{@code refuse.text}: the target refuses a value that contains this.
 * </ul>
 */
public abstract class StandInTask extends SinkTask {
  protected Map<String, String> config;

  @Override
  public void start(Map<String, String> config) {
    this.config = config;
  }

  protected static TopicPartition partitionOf(SinkRecord record) {
    return new TopicPartition(record.topic(), record.kafkaPartition());
  }

  protected boolean isRefused(SinkRecord record) {
    String text = config.get("refuse.text");
    return text != null && String.valueOf(record.value()).contains(text);
  }

  /** Whether the file that this setting names exists. */
  protected boolean isSwitchedOn(String setting) {
    String file = config.get(setting);
    return file != null && Files.exists(Path.of(file));
  }

  protected boolean toleratesErrors() {
    return "all".equalsIgnoreCase(config.get("errors.tolerance"));
  }

  /** Without a reporter, the record is dropped. */
  protected void report(SinkRecord record, Throwable error) {
    ErrantRecordReporter reporter = context.errantRecordReporter();
    if (reporter != null) {
      reporter.report(record, error);
    }
  }

  protected void deliver(Collection<SinkRecord> records) {
    String output = config.get("output.file");
    if (output == null || records.isEmpty()) {
      return;
    }
    StringBuilder lines = new StringBuilder();
    records.forEach(record -> lines.append(record.value()).append('\n'));
    try {
      synchronized (StandInTask.class) {
        Files.writeString(
            Path.of(output), lines, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  @Override
  public String version() {
    return "1";
  }

  @Override
  public void stop() {}
}
