package intake

import (
	"context"
	"encoding/json"
	"time"
)

// unseenPatience is how long the news of an unseen decision waits for its id, and then for Kafka.
const unseenPatience = time.Minute

// unseenEvent tells a bandit that a decision never reached its caller, and so is no trial.
type unseenEvent struct {
	Type  string `json:"type"`
	Model string `json:"model"`
	Key   string `json:"key,omitempty"`
	ID    string `json:"id"`
}

// reportUnseen follows a request that its caller gave up on. If the request has an id and is known to
// be in the log, the news goes right behind it. Otherwise it waits for the answer: a request that was
// never written must not take back an earlier answer to the same id.
func (in *Intake) reportUnseen(request Event, written bool, answered <-chan Answer) {
	news := *request.unseen
	if !written || news.ID == "" {
		select {
		case answer := <-answered:
			var decision struct{ ID string }
			if answer.Rejected || json.Unmarshal(answer.Body, &decision) != nil {
				return
			}
			news.ID = decision.ID
		case <-time.After(unseenPatience):
			return
		case <-in.life.Done():
			return
		}
	}
	text, _ := json.Marshal(news) // text always encodes
	ctx, cancel := context.WithTimeout(in.life, unseenPatience)
	defer cancel()
	_ = in.Write(ctx, []Event{{Text: text, Key: request.Key}}) // nobody is left to tell
}
