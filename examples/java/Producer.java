import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.csv.CsvMapper;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends a table of forecasts to weighvane: for each row a request for a prediction, then the outcome. */
public final class Producer {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Producer() {}

  /** Takes the path of a CSV with the columns time, key and outcome, and one more for each expert. */
  public static void main(String[] args) throws IOException {
    if (args.length != 1) {
      System.err.println("usage: java [-Dbrokers=HOST:PORT] [-Dtopic=NAME] [-Dmodel=NAME] Producer.java TABLE");
      System.exit(2);
    }
    String topic = System.getProperty("topic", "weighvane.events");
    String model = System.getProperty("model", "load");
    // This client's own partitioner is the one that weighvane expects.
    Properties settings = new Properties();
    settings.put("bootstrap.servers", System.getProperty("brokers", "127.0.0.1:9092"));
    // A retry then neither stores an event twice nor changes the order.
    settings.put("enable.idempotence", "true");

    AtomicReference<Exception> failure = new AtomicReference<>();
    int sent = 0;
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        MappingIterator<Map<String, String>> rows =
            new CsvMapper().readerForMapOf(String.class).with(CsvSchema.emptySchema().withHeader())
                .readValues(new File(args[0]))) {
      while (failure.get() == null && rows.hasNext()) {
        Map<String, String> row = rows.next();
        // The record's key is the event's key, or the model's name for an event without one.
        String key = row.get("key").isEmpty() ? model : row.get("key");
        for (ObjectNode event : events(row, model)) {
          producer.send(
              new ProducerRecord<>(topic, key, event.toString()), (stored, error) -> failure.compareAndSet(null, error));
          sent++;
        }
      }
    }
    if (failure.get() != null) {
      throw new IOException("some events were not delivered", failure.get());
    }
    System.out.println("sent " + sent + " events");
  }

  private static List<ObjectNode> events(Map<String, String> row, String model) {
    // The id joins a prediction to its outcome. It also makes sending either again harmless.
    ObjectNode names =
        JSON.createObjectNode().put("model", model).put("key", row.remove("key")).put("id", row.remove("time"));
    String outcome = row.remove("outcome");

    ObjectNode predict = names.deepCopy().put("type", "predict");
    ObjectNode advice = predict.putObject("advice");
    row.forEach(
        (expert, cell) -> {
          if (!cell.isEmpty()) {
            advice.put(expert, Double.parseDouble(cell));
          }
        });
    List<ObjectNode> events = new ArrayList<>(List.of(predict));
    if (!outcome.isEmpty()) {
      events.add(names.put("type", "outcome").put("value", Double.parseDouble(outcome)));
    }
    return events;
  }
}
