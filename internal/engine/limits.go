package engine

// Limits on what one event or learner may hold. Together they keep every output under
// Kafka's default record size of 1 MB.
const (
	// MaxEventBytes limits one record's value.
	MaxEventBytes = 512 << 10
	// MaxKeyBytes limits a key, id or unit.
	MaxKeyBytes = 1024
	// MaxNameBytes limits the name of a model, expert or arm, and a label.
	MaxNameBytes = 256
	// MaxExperts limits the experts or arms of one learner.
	MaxExperts = 10_000
	// MaxMagnitude limits a number's size, so that squares of squared errors stay finite.
	MaxMagnitude = 1e50
	// MaxHorizon is the largest horizon.
	MaxHorizon = 1_000_000_000

	maxRosterBytes  = 128 << 10
	maxPanelNumbers = 25_000
	maxWidth        = 10_000
	maxHorizons     = 1000
	maxShadows      = 16
	maxEarlyRewards = 100
	maxRetired      = 10_000
	maxControls     = 2 * maxRetired
	maxDetailBytes  = 8 << 10
	maxHistory      = 10_000

	defaultMaxRounds = 10_000_000
)
