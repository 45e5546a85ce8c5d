// Package feedback steers a campaign by what its cases have reached. It counts fine
// states, keeps a case for each, mutates those of the rare ones, and shares time among
// the kinds of case by what they still yield. It does no I/O.
package feedback

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pgincfuzz/pgincfuzz/gen"
)

// A State is one small thing that a case did. Its name is only ever compared and counted.
type State string

// MaxStates bounds a pool.
const MaxStates = 20_000

// A Pool is what campaigns of one configuration have reached.
type Pool struct {
	Updated time.Time       `json:"updated"`
	States  map[State]Entry `json:"states"`
}

// An Entry is what a pool knows of one state.
type Entry struct {
	Count int `json:"count"` // of the cases that reached it, and the mutations that were tried for it
	// Keeper is the quickest of those cases, if one is known.
	Keeper *Keeper `json:"keeper,omitempty"`
}

// A Keeper is a case that is kept for mutation.
type Keeper struct {
	gen.Recipe
	Milliseconds int64 `json:"ms"`
}

// quicker accepts nil, and breaks ties so that the order of its arguments never matters.
func quicker(a, b *Keeper) *Keeper {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if a.Milliseconds < b.Milliseconds || a.Milliseconds == b.Milliseconds && fmt.Sprint(a.Recipe) < fmt.Sprint(b.Recipe) {
		return a
	}
	return b
}

// Unite returns the union of two pools. They may descend from one, so counts are not
// added: the higher stands. Neither the order nor uniting again changes the result.
func Unite(a, b Pool) Pool {
	union := Pool{Updated: a.Updated, States: map[State]Entry{}}
	if b.Updated.After(a.Updated) {
		union.Updated = b.Updated
	}
	maps.Copy(union.States, a.States)
	for state, entry := range b.States {
		other := union.States[state]
		union.States[state] = Entry{max(entry.Count, other.Count), quicker(entry.Keeper, other.Keeper)}
	}
	if len(union.States) > MaxStates {
		for _, state := range slices.Sorted(maps.Keys(union.States))[MaxStates:] {
			delete(union.States, state)
		}
	}
	return union
}

// PoolName names the pool of a configuration. A recipe gives other cases under another one.
// The minor version is left out, so that a nightly build keeps its pool.
func PoolName(c gen.Config) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%v %v %v %v %v %v %v", c.Profile, c.Focus, c.Skip, c.Settings, c.Initdb, c.Workloads, c.UpgradeTo != ""))
	return fmt.Sprintf("%d-%x", c.Build.Version.Major, digest[:6])
}
