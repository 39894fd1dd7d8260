package lab;

import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Behaves as Confluent's JDBC sink on PostgreSQL, with {@code max.retries=0}. Each put is one
 * transaction. With a reporter, a failed batch is written again record by record, and each record
 * that fails is diverted, whatever the reason.
 *
 * <ul>
 *   <li>{@code refuse.text}: a check constraint is violated.
 *   <li>{@code down.while.file}: every statement fails while this file exists, so a reporter is
 *       given every record. The real sink does that when it can connect but cannot write.
 *   <li>{@code unreachable.while.file}: no connection can be opened while this file exists. That
 *       fails the task even with a reporter, as the real sink's outages do.
 * </ul>
 */
public class DatabaseSinkConnector extends StandInConnector {
  private static final String REFUSED =
      "Connection to warehouse.example:5432 refused. Check that the hostname and port are correct"
          + " and that the postmaster is accepting TCP/IP connections.";
  private static final String DRIVER_ERROR = "org.postgresql.util.PSQLException: ";

  @Override
  public Class<Task> taskClass() {
    return Task.class;
  }

  public static final class Task extends StandInTask {
    @Override
    public void put(Collection<SinkRecord> records) {
      if (records.isEmpty()) {
        return;
      }
      if (isSwitchedOn("unreachable.while.file")) {
        Exception socket = new java.net.ConnectException("Connection refused");
        throw new ConnectException(new SQLException(REFUSED, "08001", socket));
      }
      try {
        insert(List.copyOf(records));
      } catch (SQLException error) {
        if (context.errantRecordReporter() == null) {
          throw new ConnectException(error);
        }
        records.forEach(this::insertOrDivert);
      }
    }

    private void insertOrDivert(SinkRecord record) {
      try {
        insert(List.of(record));
      } catch (SQLException error) {
        report(record, error);
      }
    }

    private void insert(List<SinkRecord> batch) throws SQLException {
      if (isSwitchedOn("down.while.file")) {
        throw chain(DRIVER_ERROR + REFUSED, "java.net.ConnectException: Connection refused");
      }
      for (int entry = 0; entry < batch.size(); entry++) {
        if (isRefused(batch.get(entry))) {
          throw violation(entry, batch.get(entry));
        }
      }
      deliver(batch);
    }

    private static SQLException violation(int entry, SinkRecord record) {
      String table = record.topic();
      String reason =
          ("ERROR: new row for relation \"%s\" violates check constraint \"%s_value_check\"\n"
                  + "  Detail: Failing row contains (%s).")
              .formatted(table, table, record.value());
      String aborted =
          ("java.sql.BatchUpdateException: Batch entry %d INSERT INTO \"%s\" (\"value\") VALUES"
                  + " ('%s') was aborted: %s  Call getNextException to see other errors in the batch.")
              .formatted(entry, table, record.value(), reason);
      return chain(aborted, DRIVER_ERROR + reason);
    }

    /** The real sink flattens the driver's errors into one message, with no cause. */
    private static SQLException chain(String... errors) {
      return new SQLException("Exception chain:\n" + String.join("\n", errors) + "\n");
    }
  }
}
