package evaluate

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/tools/table"
)

const maxLineBytes = 16 << 20

// object is one line's fields.
type object map[string]jsontext.Value

// fingerprints are the decisions with an id that have been seen.
type fingerprints map[[16]byte]struct{}

func (l *Log) readLines(in *table.Input) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	fields, seen, line := object{}, fingerprints{}, 1
	for ; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		clear(fields)
		if err := json.Unmarshal(lines.Bytes(), &fields); err != nil {
			return fmt.Errorf("%s, line %d: each line must be one whole JSON object: %w", in.Name, line, err)
		}
		if err := l.addObject(fields, seen); err != nil {
			return fmt.Errorf("%s, line %d: %w", in.Name, line, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s, line %d: the line is longer than the limit of %d MiB", in.Name, line, maxLineBytes>>20)
	}
	return lines.Err()
}

func (l *Log) addObject(o object, seen fingerprints) error {
	arms := namesFor(l.options.Arm, armNames)
	e := entry{subject: subject{o.text("model"), o.text("key")}, arm: o.text(arms...)}
	kind := strings.ToLower(strings.TrimSpace(o.text("type")))
	// An ensemble's score has a loss, even when it sampled a choice.
	if kind != "" && (kind != "score" || e.arm == "" || o["loss"] != nil) || !l.wants(e.subject) {
		l.others++
		return nil
	}
	if e.arm == "" {
		return fmt.Errorf("no field is named %s: name the chosen arm's with --arm", strings.Join(arms, " or "))
	}
	if l.options.Reward == "" && o.text(rewardNames...) == "" && o.text(costNames...) != "" {
		return fmt.Errorf("no field is named %s: name the reward's with --reward or, if less is better, with --cost", strings.Join(rewardNames, " or "))
	}
	var pErr, rewardErr error
	e.p, pErr = o.number(namesFor(l.options.Propensity, propensityNames))
	e.reward, rewardErr = o.number(namesFor(l.options.Reward, rewardNames))
	if err := cmp.Or(pErr, rewardErr, checkPropensity(e.p), checkReward(e.reward)); err != nil {
		return err
	}
	e.context = o.context(l.options.Context)
	e.noTrial = kind == "score" && o.text("trial") == "false"
	if id := o.text("id"); id != "" {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%v %v", e.model, e.key, id, e.arm, e.p, e.reward))
		if _, repeat := seen[[16]byte(sum[:])]; repeat {
			l.repeats++
			return nil
		}
		seen[[16]byte(sum[:])] = struct{}{}
	}
	return l.add(e)
}

// text returns the first of these fields that is set: a string's content, or else its JSON.
func (o object) text(names ...string) string {
	for _, name := range names {
		switch value := o[name]; {
		case len(value) == 0 || value.Kind() == 'n':
		case value.Kind() == '"':
			text, _ := jsontext.AppendUnquote(nil, value) // the decoder has checked it
			return string(text)
		default:
			return string(value)
		}
	}
	return ""
}

func (o object) number(names []string) (float64, error) {
	text := o.text(names...)
	switch text {
	case "":
		return math.NaN(), nil
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %.60q, which is not a number", names[0], text)
	}
	return value, nil
}
