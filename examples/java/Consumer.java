import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Prints each of weighvane's predictions once, although after a crash it may publish some again. */
public final class Consumer {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** Leads from a partition of the events topic to one of the predictions topic. */
  private record Route(long source, int partition) {}

  /** An event's offset, and the predictions seen so far that it caused. There can be several. */
  private record Cause(long offset, Set<String> seen) {}

  /**
   * The latest cause on each route. Predictions are first published in the order of their events, so one from an
   * earlier event is a repeat, and so is one with the same text. A consumer with lasting effects would store these
   * in the same transaction as those effects.
   */
  private final Map<Route, Cause> last = new HashMap<>();

  private Consumer() {}

  /** Reads the system properties brokers, topic, group and count. */
  public static void main(String[] args) throws IOException {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", System.getProperty("brokers", "127.0.0.1:9092"));
    settings.put("group.id", System.getProperty("group", "example-java"));
    // Progress is kept only in memory, so no offset is committed and every run reads from the start.
    settings.put("enable.auto.commit", "false");
    settings.put("auto.offset.reset", "earliest");
    try (var kafka = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      kafka.subscribe(List.of(System.getProperty("topic", "weighvane.predictions")));
      new Consumer().print(kafka, Long.getLong("count", Long.MAX_VALUE));
    }
  }

  private void print(KafkaConsumer<String, String> kafka, long count) throws IOException {
    long printed = 0;
    while (printed < count) {
      for (ConsumerRecord<String, String> message : kafka.poll(Duration.ofSeconds(1))) {
        if (!advance(message)) {
          System.err.println("skipped a repeat at offset " + message.offset());
          continue;
        }
        JsonNode prediction = JSON.readTree(message.value());
        System.out.println(
            prediction.get("key").asText() + "\t" + prediction.get("id").asText() + "\t" + prediction.get("value"));
        printed++;
        if (printed == count) {
          return;
        }
      }
    }
  }

  /** Returns whether the message is new. */
  private boolean advance(ConsumerRecord<String, String> message) {
    Route route = new Route(header(message, "source-partition"), message.partition());
    long offset = header(message, "source-offset");
    Cause cause = last.get(route);
    if (cause == null || offset > cause.offset()) {
      cause = new Cause(offset, new HashSet<>());
      last.put(route, cause);
    }
    return offset == cause.offset() && cause.seen().add(message.value());
  }

  private static long header(ConsumerRecord<String, String> message, String name) {
    return Long.parseLong(new String(message.headers().lastHeader(name).value(), StandardCharsets.UTF_8));
  }
}
