// Package stream reads and writes Kafka partitions for a processor that keeps its own offsets.
// It deals in bytes, and needs Kafka 2.4 or later.
//
// [Client.Consume] shares a topic's partitions among the members of a consumer group, and says
// only which ones are yours. [Client.Fetch] reads committed records from the offset you give, and
// never skips silently. [Client.Publish] writes in order and returns once every in-sync replica
// has the records. Delivery is at least once: a write whose reply was lost is sent again.
//
// Fetch, Publish and Consume wait out leader moves and outages until their context ends, so an
// error from them while it is alive will not go away by itself. The other calls retry for a few
// seconds and then report what went wrong.
//
// Package [github.com/weighvane/weighvane/state] keeps the offsets, in step with what was learned:
// for each partition that you are assigned, take a lease there, fetch from its offset, and commit
// [Batch.Next] with your state.
//
// Requests are encoded by franz-go's kmsg. Record batches are encoded and decoded here, without an
// allocation for each record.
package stream
