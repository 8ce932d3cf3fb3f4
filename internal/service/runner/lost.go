package runner

import "github.com/weighvane/weighvane/internal/service/admin"

// LostRepairRemedy says what to do about a repair that the store has lost.
const LostRepairRemedy = "Run that command again, with the same flags and settings"

// correct takes back a report that the session has just reached, and that is untrue of its state.
// The partition goes on: its state is one that the log can account for, and a repair needs it running.
func (s *session) correct(untrue *admin.Record) {
	s.mark.Correct(untrue)
	switch {
	case untrue.Type != admin.Repaired:
		s.logger.Warn("the store has gone back to an earlier time, so a report in the log is taken back", "type", untrue.Type, "offset", untrue.Since)
	case untrue.Repair.ID != "" && untrue.Repair.ID == s.mark.LastRepair:
		// The command's repeats have swapped the state in again.
	default:
		s.mark.Lose(untrue.Repair)
		s.logger.Error("the store has lost `weighvane "+untrue.Repair.Command()+"`, so the state from before it is answering. "+
			"Redis failed over to a lagging replica, or a backup was restored", "offset", untrue.Since, "remedy", LostRepairRemedy)
	}
}
