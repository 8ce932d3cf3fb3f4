// Command abtest plays a shop that asks weighvane which checkout page to show each visitor, and
// reports those who buy. The visitors are simulated.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	model      = "checkout"
	reportSize = 1000
	atOnce     = 16
)

// conversionRates are what weighvane has to find out.
var conversionRates = map[string]float64{"plain": 0.03, "reviews": 0.05, "free_shipping": 0.12}

type event struct {
	Type  string  `json:"type"`
	Model string  `json:"model"`
	ID    string  `json:"id"`
	Value float64 `json:"value,omitempty"`
}

type shop struct {
	url, token string
	client     *http.Client
}

func main() {
	url := flag.String("url", "http://127.0.0.1:8080", "weighvane's address")
	visitors := flag.Int("visitors", 5000, "how many visitors to simulate")
	pause := flag.Duration("pause", 2*time.Millisecond, "the time between visitors")
	flag.Parse()
	s := shop{url: *url, token: os.Getenv("WEIGHVANE_TOKEN"), client: &http.Client{
		Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: atOnce},
	}}
	fmt.Printf("%8s %8s %8s %14s\n", "visitors", "plain", "reviews", "free_shipping")
	for done := 0; done < *visitors; {
		count := min(reportSize, *visitors-done)
		shown, err := s.serve(count, *pause)
		if err != nil {
			log.Fatal(err)
		}
		done += count
		fmt.Printf("%8d %8d %8d %14d\n", done, shown["plain"], shown["reviews"], shown["free_shipping"])
	}
}

// serve returns how many of the visitors saw each page.
func (s shop) serve(visitors int, pause time.Duration) (map[string]int, error) {
	var visits errgroup.Group
	visits.SetLimit(atOnce)
	pages := make([]string, visitors)
	for i := range pages {
		visits.Go(func() (err error) {
			pages[i], err = s.visit(fmt.Sprintf("visitor-%x", rand.Uint64()))
			return err
		})
		time.Sleep(pause)
	}
	err := visits.Wait()
	shown := map[string]int{}
	for _, page := range pages {
		shown[page]++
	}
	return shown, err
}

// visit reports only a purchase: a visitor with none counts as 0 when the window ends.
func (s shop) visit(visitor string) (page string, err error) {
	answer, err := s.post("/v1/predict", event{Type: "predict", Model: model, ID: visitor})
	if err != nil {
		return "", err
	}
	var decision struct {
		Choice string `json:"choice"`
	}
	if err := json.Unmarshal(answer, &decision); err != nil {
		return "", err
	}
	if rand.Float64() < conversionRates[decision.Choice] {
		_, err = s.post("/v1/events", event{Type: "outcome", Model: model, ID: visitor, Value: 1})
	}
	return decision.Choice, err
}

// post tries again after a 503, which is safe because an event with an id counts once.
func (s shop) post(path string, e event) ([]byte, error) {
	body, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		status, answer, err := s.send(path, body)
		switch {
		case err != nil:
			return nil, err
		case status == http.StatusOK, status == http.StatusAccepted:
			return answer, nil
		case status != http.StatusServiceUnavailable, attempt == 3:
			return nil, fmt.Errorf("POST %s: %d %s", path, status, answer)
		}
		time.Sleep(time.Second)
	}
}

func (s shop) send(path string, body []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequest(http.MethodPost, s.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}
