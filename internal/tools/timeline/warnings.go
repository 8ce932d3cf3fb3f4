package timeline

import (
	"sync"
	"sync/atomic"
)

type warningKind int

const (
	pastForecast warningKind = iota
	repeatedForecast
	otherOutcome
	warningKinds
)

// rowWarnings keeps, of each kind, the warning about the earliest row, whichever part finds it first.
type rowWarnings struct {
	mutex sync.Mutex
	text  [warningKinds]string
	index [warningKinds]int
	// informed is set once some forecast has been made after an outcome of its key was known.
	informed atomic.Bool
}

func (d *rowWarnings) add(kind warningKind, index int, word func() string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.text[kind] == "" || index < d.index[kind] {
		d.text[kind], d.index[kind] = word(), index
	}
}

func (d *rowWarnings) texts() []string { return d.text[:] }
