package lab;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.sink.SinkConnector;

/** A connector that gives each task its whole config, and the task's number as {@code task.number}. */
public abstract class StandInConnector extends SinkConnector {
  private Map<String, String> config;

  @Override
  public void start(Map<String, String> config) {
    this.config = config;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int count) {
    List<Map<String, String>> configs = new ArrayList<>();
    for (int number = 0; number < count; number++) {
      Map<String, String> task = new HashMap<>(config);
      task.put("task.number", Integer.toString(number));
      configs.add(task);
    }
    return configs;
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public String version() {
    return "1";
  }

  @Override
  public void stop() {}
}
