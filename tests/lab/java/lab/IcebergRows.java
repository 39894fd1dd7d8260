package lab;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;

/** Given a table's metadata file and an output file, writes the current snapshot as a JSON array. */
public final class IcebergRows {
  public static void main(String[] args) throws Exception {
    Table table = new HadoopTables(new Configuration()).load(args[0]);
    List<Object> rows = new ArrayList<>();
    try (CloseableIterable<Record> records = IcebergGenerics.read(table).build()) {
      records.forEach(record -> rows.add(plain(record)));
    }
    new ObjectMapper().writeValue(new File(args[1]), rows);
  }

  private static Object plain(Object value) {
    if (value instanceof Record record) {
      Map<String, Object> row = new LinkedHashMap<>();
      record.struct().fields().forEach(it -> row.put(it.name(), plain(record.getField(it.name()))));
      return row;
    }
    if (value instanceof List<?> list) {
      return list.stream().map(IcebergRows::plain).toList();
    }
    if (value == null || value instanceof Number || value instanceof Boolean) {
      return value;
    }
    return value.toString();
  }
}
