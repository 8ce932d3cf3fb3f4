package runner

import (
	"errors"
	"fmt"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// Cause is the stable name of why a partition stopped, and the title of its entry in the runbook.
type Cause string

// Why a partition stops.
const (
	StateLost          Cause = "state_lost"
	StateDamaged       Cause = "state_damaged"
	StateNewer         Cause = "state_newer"
	LogTruncated       Cause = "log_truncated"
	LogReplaced        Cause = "log_replaced"
	PartitionsChanged  Cause = "partitions_changed"
	PartitionerChanged Cause = "partitioner_changed"
	SettingsConflict   Cause = "settings_conflict"
	RepairUnfinished   Cause = "repair_unfinished"
	KafkaRefused       Cause = "kafka_refused"
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{
		StateLost, StateDamaged, StateNewer, LogTruncated, LogReplaced,
		PartitionsChanged, PartitionerChanged, SettingsConflict, RepairUnfinished, KafkaRefused,
	}
}

// Stop says why a partition cannot go on without an operator.
type Stop struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy"`
}

func (s *Stop) Error() string { return fmt.Sprintf("%s: %s. %s", s.Cause, s.Detail, s.Remedy) }

const (
	rebuildOrReset = "Stop every instance, then run `weighvane state rebuild` to relearn from the log (with --allow-partial " +
		"if retention has removed its start), or `weighvane state reset --all` to start afresh"
	moveState = "Stop every instance, then run `weighvane state export FILE` and `weighvane state import --replace FILE` " +
		"to move each key to its new partition"
)

var remedies = map[Cause]string{
	StateLost: "If this deployment is new, or has just been given redis, give it a kafka.group of its own, which learns and answers " +
		"the log from its start. Otherwise point redis at the server that has the state, or restore its backup. Failing that: " + rebuildOrReset,
	StateDamaged: "Restore a backup of the store. Failing that: " + rebuildOrReset,
	StateNewer:   "Run the newer version of weighvane that wrote this state",
	LogTruncated: "Stop every instance, then run `weighvane state reset --keep-learned --from earliest` to go on without " +
		"the lost records, and raise the topic's retention",
	LogReplaced: "If the new topic is the right one, stop every instance, then run " +
		"`weighvane state reset --keep-learned --from earliest` (--from latest if its records have been learned already). " +
		"If it is another deployment's, give this one its own redis.prefix",
	PartitionsChanged:  moveState,
	PartitionerChanged: "Put kafka.partitioner back. Or: " + moveState,
	RepairUnfinished:   "Wait for that command to finish or, if it was interrupted, stop every instance and run it again",
	KafkaRefused:       "Run `weighvane check`, and correct the permission or topic setting that it names; the partition then resumes by itself",
}

// Stop returns a Stop with the cause's remedy.
func (c Cause) Stop(detail string) *Stop { return &Stop{Cause: c, Detail: detail, Remedy: remedies[c]} }

func stopf(cause Cause, format string, args ...any) *Stop {
	return cause.Stop(fmt.Sprintf(format, args...))
}

// StopFor returns the Stop that an error amounts to, or nil for one that may pass by itself.
func StopFor(err error) *Stop {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return stop
	}
	if conflict, ok := errors.AsType[*model.ConflictError](err); ok {
		return &Stop{SettingsConflict, conflict.Error(), fmt.Sprintf("To keep the learning, run `weighvane state rebuild --model %[1]s` with these settings. "+
			"Or put the setting back, give the model a new name, or forget it with `weighvane state reset --model %[1]s`", conflict.Model)}
	}
	unreadable, isUnreadable := errors.AsType[*entries.StateError](err)
	switch {
	case isUnreadable && unreadable.Version != 0:
		return stopf(StateNewer, "%v", unreadable)
	case isUnreadable, errors.Is(err, state.ErrUnreadable):
		return stopf(StateDamaged, "%v", err)
	case errors.Is(err, stream.ErrDenied), errors.Is(err, stream.ErrTooLarge), errors.Is(err, stream.ErrUnknownTopic):
		return stopf(KafkaRefused, "%v", err)
	}
	return nil
}
