// Package state keeps what a stream processor has learned together with the input offset it
// was learned up to, so that each record changes the stored state exactly once.
//
// A [Store] is Redis ([OpenRedis]) or one local file ([OpenFile]). Each partition in it has
// named entries, an ordered index and an offset. Names and values are arbitrary bytes.
//
// The owner of a partition takes a [Lease], resumes from its offset and commits a [Checkpoint]
// from time to time. Taking a lease stores a random token, which every load and commit checks:
// a former owner that wakes from a pause gets [ErrFenced]. A lease also remembers its last
// commit, so a store that lost acknowledged writes, as Redis may in a failover, gives
// [ErrRolledBack]. After either error, forget what is in memory and start again from Acquire.
// Any other error may be temporary, and the same call can be repeated.
//
// # Redis keys
//
// With the prefix weighvane, partition 3 uses these keys:
//
//	weighvane:{3}:state   hash: the entries, and the token and offset in the field !head
//	weighvane:{3}:index   sorted set: the index
//	weighvane:{3}:views   set: the names of the partition's views
//	weighvane:view:NAME   string: one view
//
// Redis Cluster can change only one slot atomically, so there a view is at
// weighvane:{3}:view:NAME. Views are the only keys meant for other programs.
package state
