package gen

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// A Kind says what a case spends its time on. Every backup has a fixed cost, so bugs of one
// relation show soonest where many tables share it, and bugs of the chain where there is little else.
type Kind string

// The kinds of case.
const (
	Wide       Kind = "wide"        // many independent tables, each with the operations of another area
	Heaps      Kind = "heaps"       // as many tables that shrink and grow, along a longer chain with fewer events
	Lean       Kind = "lean"        // nearly all events, and few statements
	Narrow     Kind = "narrow"      // one mix of operations, along a longer chain
	Databases  Kind = "databases"   // databases are copied, moved and dropped
	ManyBlocks Kind = "many-blocks" // thousands of a file's blocks change
	ManyFiles  Kind = "many-files"  // manifests and summaries outgrow their buffers
	Sparse     Kind = "sparse"      // in the large profile: a table of over a gigabyte that is nearly all holes
)

// A Share is the part of a campaign's time that a kind of case starts with.
type Share struct {
	Kind    Kind
	Percent int
	Cost    int // of a typical case, in tenths of a narrow one
}

// A kind holds the odds that set one Kind apart.
type kind struct {
	Share
	theme model.Tag // that every case has, if any
	links [2]int    // the least and the most episodes
	odds
}

// odds are percentages of the cases, unless they say otherwise.
type odds struct {
	standby, restore, acrossSwitch, crash, restart int
	concurrent, parked, freeRunning                int
	shadow                                         int // a standby replays all of the chain, and is compared at each link
	refusal, combine, options, archive, damage     int
	longChain, noPageImages, fileReuse             int
	tail                                           int // statements follow the last backup
	target                                         int // of the timeline switches: recovery ends at a target
	spansTarget                                    int // of the recovery targets: a backup is running at it
}

func kinds() []kind {
	costly := odds{crash: 12, restart: 5, concurrent: 30, parked: 5, freeRunning: 5, combine: 10, noPageImages: 10, tail: 25}
	return []kind{
		{
			Share: Share{Wide, 30, 35}, links: [2]int{1, 3},
			odds: odds{
				standby: 35, shadow: 60, restore: 8, crash: 35, restart: 4, concurrent: 30, parked: 12, freeRunning: 6,
				refusal: 1, combine: 8, options: 10, archive: 2, noPageImages: 35, fileReuse: 20, tail: 85, target: 55, spansTarget: 8,
			},
		},
		{
			Share: Share{Heaps, 20, 25}, links: [2]int{4, 6},
			odds: odds{standby: 45, restore: 5, crash: 5, concurrent: 10, combine: 10, noPageImages: 10, fileReuse: 15, tail: 60, target: 85},
		},
		{
			Share: Share{Lean, 24, 12}, links: [2]int{1, 2},
			odds: odds{
				standby: 52, restore: 42, acrossSwitch: 14, crash: 12, restart: 8, concurrent: 20, parked: 4, freeRunning: 3,
				refusal: 22, combine: 15, options: 28, archive: 14, damage: 12, noPageImages: 5, tail: 25, target: 42, spansTarget: 65,
			},
		},
		{
			Share: Share{Narrow, 3, 10}, links: [2]int{3, 10},
			odds: odds{
				standby: 15, restore: 7, crash: 12, restart: 5, concurrent: 40, parked: 20, freeRunning: 15,
				refusal: 4, combine: 6, options: 8, archive: 4, damage: 4, longChain: 5, noPageImages: 10, fileReuse: 15, tail: 35, target: 70, spansTarget: 15,
			},
		},
		{
			Share: Share{Databases, 15, 22}, theme: tagDatabaseTurnover, links: [2]int{0, 1},
			odds: odds{crash: 6, concurrent: 8, combine: 2, noPageImages: 45, tail: 95},
		},
		{Share: Share{ManyBlocks, 4, 20}, theme: tagManyBlocks, links: [2]int{0, 1}, odds: costly},
		{Share: Share{ManyFiles, 4, 25}, theme: tagManyFiles, links: [2]int{0, 2}, odds: costly},
		{Share: Share{Sparse, 50, 60}},
	}
}

func kindNamed(name Kind) kind {
	return filter(kinds(), func(k kind) bool { return k.Kind == name })[0]
}

func (c Config) offeredKinds(usable operations) []kind {
	return filter(kinds(), func(k kind) bool { return c.offersKind(k, usable) })
}

func (c Config) offersKind(k kind, usable operations) bool {
	// A focus on a costly theme or on a long chain brings that into a narrow case.
	costlyFocus := c.focuses(tagLongChain) || slices.ContainsFunc(themes(), func(t theme) bool { return t.costly && c.focuses(t.tag) })
	switch {
	case k.Kind == Narrow:
		return true
	case c.Profile == Probe, len(c.Workloads) > 0, costlyFocus:
		return false
	case k.Kind == Heaps && c.Profile != Large:
		return len(c.Focus) == 0 && c.offers(tagHeap, usable)
	case c.Profile == Large || k.Kind == Sparse:
		return c.Profile == Large && k.Kind == Sparse && len(c.Focus) == 0 && c.UpgradeTo == "" && c.offers(tagHeap, usable) && fitsSparse(c.build())
	}
	return k.theme == "" || len(c.Focus) == 0 && c.offers(k.theme, usable)
}

// Shares returns the kinds of case that c draws.
func (c Config) Shares() (shares []Share) {
	for _, k := range c.offeredKinds(c.usableOperations()) {
		shares = append(shares, k.Share)
	}
	return shares
}

// drawKind favours the cheap kinds, so that each gets about its share of the time.
func (b *builder) drawKind() {
	offered := b.cfg.offeredKinds(b.usable)
	var weights []int
	for _, k := range offered {
		weights = append(weights, 100*k.Percent/k.Cost)
	}
	b.kind = offered[b.weighted(weights...)]
}
