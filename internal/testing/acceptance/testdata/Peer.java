import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's own clients, driven by one command a line. It prints "done" after each. */
public final class Peer {
  private final String brokers;
  private final Map<String, KafkaProducer<String, String>> producers = new HashMap<>();

  private Peer(String brokers) {
    this.brokers = brokers;
  }

  /** Takes the brokers' addresses. */
  public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
    Peer peer = new Peer(args[0]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      List<String> words = List.of(line.trim().split(" "));
      peer.obey(words.get(0), words.get(1), words.subList(2, words.size()));
      System.out.println("done");
    }
  }

  private void obey(String command, String name, List<String> rest) throws InterruptedException, ExecutionException {
    switch (command) {
      case "open" -> open(name, rest);
      case "begin" -> producers.get(name).beginTransaction();
      case "commit" -> producers.get(name).commitTransaction();
      case "abort" -> producers.get(name).abortTransaction();
      case "send" -> send(producers.get(name), rest.get(0), rest.subList(1, rest.size()));
      case "read" -> read(name);
      default -> throw new IllegalArgumentException(command);
    }
  }

  /** Makes a producer with settings of the form name=value. */
  private void open(String name, List<String> settings) {
    Map<String, Object> config = new HashMap<>(Map.of("bootstrap.servers", brokers, "linger.ms", "100"));
    settings.forEach(setting -> config.put(setting.split("=")[0], setting.split("=")[1]));
    var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    if (config.containsKey("transactional.id")) {
      producer.initTransactions();
    }
    producers.put(name, producer);
  }

  /** Sends records of the form key:value. */
  private static void send(KafkaProducer<String, String> producer, String topic, List<String> records)
      throws InterruptedException, ExecutionException {
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    for (String record : records) {
      String[] parts = record.split(":", 2);
      sent.add(producer.send(new ProducerRecord<>(topic, parts[0], parts[1])));
    }
    for (Future<RecordMetadata> record : sent) {
      record.get();
    }
  }

  /** Prints the values that a topic holds now. */
  private void read(String topic) {
    Map<String, Object> config = Map.of("bootstrap.servers", brokers, "auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
        consumer.poll(Duration.ofMillis(200)).forEach(record -> System.out.println(record.value()));
      }
    }
  }
}
