package table

import (
	"math"
	"strings"
)

// Numbering gives each distinct text a number, from 0. Its zero value is ready to use.
type Numbering struct {
	Texts   []string
	numbers map[string]int
	last    int
}

// Number returns a text's number, and keeps a copy of a text that is new.
func (n *Numbering) Number(text string) int {
	// Tables mostly repeat a cell, or go through the same ones in the same order.
	for _, guess := range [2]int{n.last, n.last + 1} {
		if guess < len(n.Texts) && n.Texts[guess] == text {
			n.last = guess
			return guess
		}
	}
	number, seen := n.numbers[text]
	if !seen {
		if n.numbers == nil {
			n.numbers = map[string]int{}
		}
		number, n.Texts = len(n.Texts), append(n.Texts, strings.Clone(text))
		n.numbers[n.Texts[number]] = number
	}
	n.last = number
	return number
}

// LabelNumber lets a label be kept among forecasts: it is the label's number, or NaN for none.
func (n *Numbering) LabelNumber(label string) float64 {
	if label == "" {
		return math.NaN()
	}
	return float64(n.Number(label))
}

// Label undoes LabelNumber.
func (n *Numbering) Label(number float64) string {
	if math.IsNaN(number) {
		return ""
	}
	return n.Texts[int(number)]
}
