package runner

import "github.com/weighvane/weighvane/internal/engine"

// warnOfKeyPerUser logs each bandit whose keys have begun to look like users.
func (s *session) warnOfKeyPerUser(before, after engine.Summary) {
	for name, now := range after.Models {
		then := before.Models[name]
		if now.HasKeyPerUser() && !then.HasKeyPerUser() {
			s.logger.Warn("a bandit seems to have a key for each user, so it cannot learn",
				"model", name, "keys", now.Keys, "remedy", engine.KeyPerUserRemedy)
		}
	}
}
