package httpapi

import (
	"net/http"

	"github.com/weighvane/weighvane/internal/service/runner"
)

// readiness is about this instance alone.
type readiness struct {
	Ready bool `json:"ready"`
	// Partitions lists those that the instance owns.
	Partitions []int     `json:"partitions"`
	Problems   []problem `json:"problems"`
}

type problem struct {
	Partition *int `json:"partition,omitempty"`
	runner.Stop
}

const checkRemedy = "If this lasts, run `weighvane check`, which names what cannot be reached; work resumes by itself"

func readinessOf(status runner.Status) readiness {
	r := readiness{Partitions: []int{}, Problems: []problem{}}
	if refusal := status.Refusal; refusal != nil {
		r.Problems = append(r.Problems, problem{Stop: *refusal})
	} else if !status.Joined {
		r.Problems = append(r.Problems, problem{Stop: runner.Stop{
			Cause: "not_joined", Detail: "the instance is starting, which needs Kafka and the store, or its consumer group is rebalancing", Remedy: checkRemedy,
		}})
	}
	for _, p := range status.Partitions {
		r.Partitions = append(r.Partitions, p.Partition)
		switch p.State {
		case runner.Stopped:
			r.Problems = append(r.Problems, problem{&p.Partition, *p.Stop})
		case runner.Waiting:
			r.Problems = append(r.Problems, problem{&p.Partition, runner.Stop{
				Cause: "waiting", Detail: "Kafka or the store has not answered for some seconds", Remedy: checkRemedy,
			}})
		case runner.Starting:
			r.Problems = append(r.Problems, problem{&p.Partition, runner.Stop{
				Cause: "starting", Detail: "the partition's checkpoint is being read", Remedy: checkRemedy,
			}})
		}
	}
	r.Ready = len(r.Problems) == 0
	return r
}

func (s *server) readyz(w http.ResponseWriter, r *request) error {
	ready := readinessOf(s.Status())
	if ready.Ready {
		return reply(w, http.StatusOK, ready)
	}
	if r.held&read == 0 {
		// A detail can name keys and servers, and this route is open to all.
		for i := range ready.Problems {
			ready.Problems[i].Detail = "shown with the token in " + read.String()
		}
	}
	return reply(w, http.StatusServiceUnavailable, ready)
}

// servingz is for load balancers. A stopped partition fails its own keys' requests whichever instance
// takes them, so it is no reason to shun its owner.
func (s *server) servingz(w http.ResponseWriter, _ *request) error {
	if err := s.Serving(); err != nil {
		return refusef(http.StatusServiceUnavailable, "unavailable", "%v", err)
	}
	send(w, http.StatusOK, []byte(`{"serving":true}`+"\n"))
	return nil
}

func healthz(w http.ResponseWriter, _ *request) error {
	send(w, http.StatusOK, []byte(`{"alive":true}`+"\n"))
	return nil
}
