import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Hedge for each key in Kafka Streams, as a team would write it in place of weighvane.
 *
 * <p>Arguments: BROKER NAME EVENTS PREDICTIONS EXPERT,EXPERT,... RATE GUARANTEE STATE_FOLDER
 */
public final class Hedge implements FixedKeyProcessor<String, byte[], byte[]> {
  record Event(String model, String key, Map<String, Double> advice, double value) {}

  record Prediction(String type, String model, String key, String id, double value) {}

  private static final String STORE = "weights";
  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
              .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
              .build());
  private static final ObjectReader EVENTS = JSON.readerFor(Event.class);
  private static final ObjectWriter PREDICTIONS = JSON.writerFor(Prediction.class);

  private final List<String> experts;
  private final double rate;
  private final double[] weights;
  private FixedKeyProcessorContext<String, byte[]> context;
  /** Holds each key's count of rounds, and then its weights. */
  private KeyValueStore<String, byte[]> store;

  private Hedge(List<String> experts, double rate) {
    this.experts = experts;
    this.rate = rate;
    this.weights = new double[experts.size()];
  }

  @Override
  public void init(FixedKeyProcessorContext<String, byte[]> context) {
    this.context = context;
    this.store = context.getStateStore(STORE);
  }

  @Override
  public void process(FixedKeyRecord<String, byte[]> record) {
    try {
      Prediction prediction = play(EVENTS.readValue(record.value()));
      context.forward(record.withValue(PREDICTIONS.writeValueAsBytes(prediction)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Prediction play(Event event) {
    long round = load(event.key()) + 1;
    double mix = 0;
    double total = 0;
    for (int i = 0; i < weights.length; i++) {
      double forecast = event.advice().get(experts.get(i));
      double error = forecast - event.value();
      mix += weights[i] * forecast;
      weights[i] *= Math.exp(-rate * error * error);
      total += weights[i];
    }
    ByteBuffer state = ByteBuffer.allocate(Long.BYTES + Double.BYTES * weights.length).putLong(round);
    for (double weight : weights) {
      state.putDouble(weight / total);
    }
    store.put(event.key(), state.array());
    return new Prediction("prediction", event.model(), event.key(), "#" + round, mix);
  }

  /** Fills in a key's weights, and returns how many rounds it has had. */
  private long load(String key) {
    byte[] stored = store.get(key);
    if (stored == null) {
      Arrays.fill(weights, 1.0 / weights.length);
      return 0;
    }
    ByteBuffer state = ByteBuffer.wrap(stored);
    long rounds = state.getLong();
    state.asDoubleBuffer().get(weights);
    return rounds;
  }

  private static Properties settings(String broker, String name, String guarantee, String stateFolder) {
    Properties settings = new Properties();
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, name);
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, guarantee);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateFolder);
    // A restarted static member gets its partitions back without waiting for its session to end.
    settings.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG), "one");
    // Streams lingers for 100 ms by default, in batches of 16 KB.
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.LINGER_MS_CONFIG), 5);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 * 1024);
    // A transaction's first writes can be refused while the last one is still being ended.
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.RETRY_BACKOFF_MS_CONFIG), 5);
    if (guarantee.equals(StreamsConfig.AT_LEAST_ONCE)) {
      // By default a crash would repeat 30 s of events.
      settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 1000);
    }
    return settings;
  }

  public static void main(String[] args) {
    List<String> experts = List.of(args[4].split(","));
    double rate = Double.parseDouble(args[5]);
    StreamsBuilder builder = new StreamsBuilder();
    // The keys fit in memory, which is faster than RocksDB. The cache spares the changelog most writes.
    builder.addStateStore(
        Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), Serdes.String(), Serdes.ByteArray())
            .withCachingEnabled());
    builder
        .stream(args[2], Consumed.with(Serdes.String(), Serdes.ByteArray()))
        .processValues(() -> new Hedge(experts, rate), STORE)
        .to(args[3], Produced.with(Serdes.String(), Serdes.ByteArray()));
    KafkaStreams streams = new KafkaStreams(builder.build(), settings(args[0], args[1], args[6], args[7]));
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }
}
