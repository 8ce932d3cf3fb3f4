package entries

// Room is how much a cache may hold. Its user asks Full between steps, so one step can overrun it.
// The zero value has no limits.
type Room struct {
	// ResidentBytes is for all entries in memory.
	ResidentBytes int64
	// UnsavedBytes and UnsavedEntries are for those that the next checkpoint will hold.
	UnsavedBytes   int64
	UnsavedEntries int
	// LoadBytes is for the entries that are read ahead at one time.
	LoadBytes int64
}

// SetRoom replaces the limits.
func (c *Cache) SetRoom(room Room) { c.room = room }

// Room returns the limits.
func (c *Cache) Room() Room { return c.room }

// Full reports whether a limit has been reached.
func (c *Cache) Full() bool {
	return c.room != Room{} && (c.resident > c.room.ResidentBytes || c.CheckpointDue())
}

// CheckpointDue reports whether the entries that await a checkpoint have reached a limit.
func (c *Cache) CheckpointDue() bool {
	return c.room != Room{} && (c.dirtyBytes > c.room.UnsavedBytes || len(c.dirty) >= c.room.UnsavedEntries)
}
