package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/weighvane/weighvane/stream"
)

const (
	idHorizons = 48
	idExperts  = 5
	idCount    = 2000
	// idTraining rounds get their outcomes in any case, so that the weights differ.
	idTraining = 40
	// decoyKeys come first, since the first keys of a model also store their charts.
	decoyKeys  = 32
	keepingIDs = "{kind: ensemble, window: 24h}"
)

// idSizes measures what Redis holds for an id that is forecast at many horizons.
func idSizes(l *lab) error {
	for _, c := range []struct {
		digits   string
		decimals int
	}{{"2 decimals", 2}, {"17 digits", -1}} {
		var kilobytes [2]float64
		var resident float64
		for i, settled := range []int{idTraining, idCount} {
			b, ids, err := l.fillWithIDs(settled, c.decimals)
			if err != nil {
				return err
			}
			d, err := l.learning(b, keepingIDs, ample)()
			if err != nil {
				return err
			}
			kilobytes[i] = d.redisBytes / float64(ids) / 1024
			resident = max(resident, d.stateBytes/float64(ids)/1024)
		}
		report(fmt.Sprintf("An id at %d horizons, %d experts, %s", idHorizons, idExperts, c.digits), want("4 KB in Redis", max(kilobytes[0], kilobytes[1]) <= 4),
			"%.1f KB while open, %.1f KB once settled; %.1f KB of state", kilobytes[0], kilobytes[1], resident)
	}
	return nil
}

// fillWithIDs forecasts each id of one key at every horizon, and gives the first so many their outcomes.
func (l *lab) fillWithIDs(settled, decimals int) (b backlog, ids int, err error) {
	ids = max(idCount/l.shrink, 1)
	events, err := l.newTopic(1)
	random, key := rand.New(rand.NewPCG(8, 9)), keyName(decoyKeys)
	var records []stream.Record
	for decoy := range decoyKeys {
		records = append(records, outcome(random, decoy, idExperts))
	}
	for id := 0; id < ids && err == nil; id++ {
		truth := 500 + 100*random.NormFloat64()
		for horizon := idHorizons; horizon > 0; horizon-- {
			text := fmt.Appendf(nil, `{"type":"predict","model":"m","key":"%s","id":"t%d","horizon":%d,"advice":{`, key, id, horizon)
			for expert := range idExperts {
				forecast := truth + float64(10+expert)*random.NormFloat64()
				text = append(strconv.AppendFloat(fmt.Appendf(text, `"model%d":`, expert), forecast, 'f', decimals, 64), ',')
			}
			records = append(records, stream.Record{Key: key, Value: append(text[:len(text)-1], "}}"...)})
		}
		if id < settled {
			records = append(records, stream.Record{Key: key, Value: fmt.Appendf(nil, `{"model":"m","key":"%s","id":"t%d","value":%.2f}`, key, id, truth)})
		}
		err = l.kafka.Publish(l.ctx, events.name, 0, records)
		records = records[:0]
	}
	return backlog{workload{keys: decoyKeys + 1, events: decoyKeys + ids*idHorizons, experts: idExperts, partitions: 1}, events}, ids, err
}
