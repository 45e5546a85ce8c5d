package gen

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// maxTracks is above the number that any case has.
const maxTracks = 32

// A track is one experiment within a case: some tables, and the mix of operations that works on them.
// No other track touches those tables, so all the tracks of a wide case can share its backups.
type track struct {
	trackID   int
	ownDice   dice
	mix       mix
	current   string     // the table that the last operation used
	sequence  string     // likewise
	last      *operation // the last operation drawn
	postponed bool       // the last VACUUM was told to leave some of its work to the next
}

func (b *builder) addTrack() *track {
	t := &track{trackID: len(b.tracks), ownDice: b.diceFor(firstTrack + Part(len(b.tracks)))}
	b.tracks = append(b.tracks, t)
	return t
}

// on draws for a track, with its own dice.
func (b *builder) on(t *track, draw func()) {
	outerTrack, outerDice := b.track, b.dice
	b.track, b.dice = t, t.ownDice
	draw()
	b.track, b.dice = outerTrack, outerDice
}

// onEveryTrack takes those last that may leave a transaction open, which would keep the others' VACUUMs from working.
func (b *builder) onEveryTrack(draw func()) {
	for _, last := range []bool{false, true} {
		for _, t := range b.tracks {
			if t.mix.holdsTransactions() == last {
				b.on(t, draw)
			}
		}
	}
}

func (b *builder) isWide() bool { return len(b.tracks) > 1 }

// ownTables returns those of the present track.
func (b *builder) ownTables() []*schema.Table {
	return filter(b.schema.Tables, func(t *schema.Table) bool { return t.Track == b.trackID })
}

// uses reports whether the case can draw an operation with a tag.
func (b *builder) uses(tag model.Tag) bool {
	return slices.ContainsFunc(b.tracks, func(t *track) bool { return t.mix.has(tag) })
}

// drawTracks gives each track its mix.
func (b *builder) drawTracks() {
	switch b.kind.Kind {
	case Wide, Heaps:
		b.drawWideMixes()
	case Lean:
		b.on(b.track, b.drawLeanMix)
	case Narrow, Databases, ManyBlocks, ManyFiles, Sparse:
		b.on(b.track, b.drawMix)
	}
}

// drawWideMixes gives several tracks the life cycle of a heap, and in the wide kind each of many areas a track too.
func (b *builder) drawWideMixes() {
	b.checkpoints = b.number(0, 40, 70, 70, 100)
	dealt := slices.Repeat(tags(tagHeap), b.between(2, 3))
	onlyHeaps := b.kind.Kind == Heaps
	if onlyHeaps {
		dealt = slices.Repeat(tags(tagHeap), b.between(18, 24))
	}
	for _, area := range slices.Compact(areas()) {
		if (!onlyHeaps || area == tagSequence) && b.chance(oddsOfTrack(area)) {
			dealt = append(dealt, area)
		}
	}
	for len(b.tracks) < len(dealt) {
		b.addTrack()
	}
	for i, t := range b.tracks {
		b.on(t, func() { b.drawWideMix(dealt[i]) })
	}
}

// oddsOfTrack returns the chance that a wide case has a track for an area.
func oddsOfTrack(area model.Tag) int {
	switch area {
	case tagDatabase:
		return 0 // another database would cost every backup as much as all the tracks do
	case tagPrepared, tagMultixact, tagTransaction:
		return 20 // an open transaction holds back every VACUUM
	case tagCatalog, tagTemp, tagLargeObject, tagMatview, tagPartition:
		return 35
	case tagSequence:
		return 100 // it has files of one page
	}
	if isIndexMethod(area) {
		return 95
	}
	return 75
}

// workOnEveryTrack cuts each track's statements into the same few stretches, with checkpoints between those.
func (b *builder) workOnEveryTrack() {
	for _, tx := range b.endableTransactions() {
		if b.chance(55) {
			b.endTransaction(tx)
		}
	}
	stretches := 1
	for stretches < 3 && b.chance(b.checkpoints) {
		stretches++
	}
	left := make([]int, len(b.tracks))
	b.onEveryTrack(func() { left[b.trackID] = b.workLength() })
	for ; stretches > 0; stretches-- {
		b.onEveryTrack(func() {
			n := left[b.trackID]
			if stretches > 1 {
				n = b.between(0, n)
			}
			left[b.trackID] -= n
			b.operate(n)
		})
		if stretches > 1 {
			b.do("checkpoint")
		}
	}
}
