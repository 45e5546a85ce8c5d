package gen

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// A mix is one case's own subset of the operations, and its odds. Narrow cases
// repeat a few mechanisms in many orders, which finds bugs that the later statements of broad ones would hide.
type mix struct {
	ops       operations
	weights   []int
	required  operations // must be drawn after the first backup
	sameTable int        // the chance of staying on one table
	followUp  int        // the chance that an operation leads to one of its followers
	stepwise  bool       // a backup follows nearly every statement
	brisk     bool       // its statements cost so little that it has three for each of another track
	dense     bool       // tables have many rows to a page, so that indexes have many pages
	indexes   int        // of its access method that its table starts with; they share the cost of the heap
}

func indexMethods() []model.Tag {
	return tags(tagBtree, tagHash, tagGIN, tagGiST, tagSPGiST, tagBRIN, tagBloom)
}

func isIndexMethod(tag model.Tag) bool { return slices.Contains(indexMethods(), tag) }

// areas are the groups of operations that a case can be about.
func areas() []model.Tag {
	return tags(
		tagBtree, tagBtree, tagHash, tagHash, tagGIN, tagGIN, tagGiST, tagSPGiST, tagBRIN, tagBRIN, tagBloom,
		tagToast, tagSequence, tagUnlogged, tagUnlogged, tagPartition, tagMatview, tagLargeObject, tagTemp,
		tagMultixact, tagPrepared, tagCatalog, tagTablespace, tagTablespace, tagDatabase, tagDatabase,
		tagRewrite, tagRewrite, tagTransaction, tagTransaction,
	)
}

func (m mix) has(tag model.Tag) bool {
	tagged := func(op *operation) bool { return op.has(tag) }
	return slices.ContainsFunc(m.ops, tagged) || slices.ContainsFunc(m.required, tagged)
}

func (m mix) holdsTransactions() bool {
	return m.has(tagPrepared) || m.has(tagMultixact) || slices.ContainsFunc(m.ops, func(op *operation) bool {
		return slices.Contains([]string{"open-transaction", "continue-transaction", "hold-snapshot"}, op.name)
	})
}

// startMix draws the odds, and adds what the user has asked for.
func (b *builder) startMix() {
	b.mix.sameTable, b.mix.followUp = b.number(60, 85, 95, 100), b.number(20, 50, 70)
	b.mix.stepwise = b.chance(18)
	for _, tag := range b.cfg.Focus {
		ops := b.usable.tagged(tag)
		if len(ops) > 0 && b.trackID == 0 {
			b.require(pick(b.dice, ops))
		}
		if b.trackID == 0 || tag != tagDatabase && b.chance(70) {
			b.includeSome(ops, b.between(1, 4))
		}
	}
}

// drawWideMix draws the mix of one track among many, which has been dealt an area.
func (b *builder) drawWideMix(area model.Tag) {
	b.startMix()
	others := slices.DeleteFunc(b.commonOperations(), func(op *operation) bool { return op.has(tagCheckpoint) || op.has(tagWALSwitch) })
	switch {
	case area == tagHeap && b.chance(10):
		b.includeSome(others, b.between(3, 12))
	case area == tagHeap:
		b.includeLifeCycle()
		// Only a file that is cut and filled again has blocks that two backups know by one number.
		if b.chance(55) {
			b.includeNamed("shorten", "copy")
		}
		b.mix.stepwise = b.chance(30)
	case area == tagSequence:
		b.includeSome(others.tagged(area), b.between(5, 9))
		b.mix.brisk = true
	case area == tagUnlogged:
		// Only its init fork is logged, so what matters is each way to give it new files.
		b.includeSome(others.tagged(area), b.between(2, 4))
		b.includeSome(others.tagged(tagRewrite), b.between(1, 2))
		b.includeSome(filter(others, func(op *operation) bool { return op.has(tagTablespace) && op.access == exclusive }), b.between(0, 3))
	default:
		if isIndexMethod(area) {
			// An index changes its shape only as it grows and shrinks.
			b.includeNamed("create-"+string(area), "fill-"+string(area), "drain-"+string(area))
			b.mix.indexes = b.between(2, maxIndexes)
		}
		b.includeSome(others.tagged(area), b.between(3, 7))
		if b.chance(35) {
			b.includeSome(others.tagged(pick(b.dice, tags(tagRewrite, tagRewrite, tagUnlogged, tagTablespace, tagToast, tagPartition))), b.between(1, 2))
		}
		if b.chance(20) {
			b.includeLifeCycle()
		}
	}
	// What a transaction does is replayed and undone in other ways than what a lone statement does.
	if b.chance(20) {
		b.includeNamed(b.oneOf("savepoint", "savepoint", "transaction"))
	}
	b.completeMix()
}

// drawLeanMix takes what is cheap, and leaves a state for the next event to carry over.
func (b *builder) drawLeanMix() {
	b.startMix()
	b.mix.stepwise = true
	area := pick(b.dice, tags(tagPrepared, tagPrepared, tagPrepared, tagPrepared, tagPrepared, tagTransaction, tagTruncation, tagRewrite, tagSequence, tagUnlogged, tagTablespace, tagTablespace))
	b.includeSome(b.commonOperations().tagged(area), 3)
	b.completeMix()
}

// drawMix draws the mix of a case that has no other.
func (b *builder) drawMix() {
	b.startMix()
	shapes := []int{36, 46, 10, 8}
	switch {
	case b.cfg.Profile == Large:
		shapes = []int{1}
	case b.kind.Kind == Databases:
		shapes = []int{1, 1}
	case len(b.mix.required) > 0:
		shapes = []int{9, 1}
	case b.cfg.Profile == Probe:
		shapes = []int{10, 60, 0, 30}
	}
	switch b.weighted(shapes...) {
	case 0:
		b.includeLifeCycle()
	case 1:
		for range b.number(1, 1, 2) {
			b.includeSome(b.usable.tagged(pick(b.dice, areas())), b.between(2, 5))
		}
		if b.chance(60) {
			b.includeLifeCycle()
		}
	case 2:
		b.includeSome(b.commonOperations(), b.between(2, 4))
	default:
		b.includeSome(b.commonOperations(), b.between(12, 30))
		b.includeLifeCycle()
	}
	b.completeMix()
}

// commonOperations leaves out those on databases, which make every backup of a case slower.
func (b *builder) commonOperations() operations {
	return filter(b.usable, func(op *operation) bool { return !op.has(tagDatabase) })
}

// includeLifeCycle adds ways to empty pages, to reclaim them and to fill them again.
func (b *builder) includeLifeCycle() {
	b.includeNamed(b.oneOf("delete", "delete-tail", "delete-tail"), "vacuum", b.oneOf("insert", "copy"))
	b.includeSome(b.usable.tagged(tagHeap), b.between(0, 2))
	if b.chance(40) || b.cfg.Profile == Large {
		b.includeSome(b.usable.tagged(tagTruncation), 1)
	}
}

// completeMix makes sure that the case changes a few pages of an existing file,
// since only then does a file travel as blocks.
func (b *builder) completeMix() {
	b.includeNamed(b.oneOf("update", "update", "update", "delete", "insert"))
	if b.mix.has(tagSequence) {
		b.includeNamed("nextval", "nextval-of-each")
	}
	if b.cfg.Profile != Probe && !b.isWide() && b.chance(70) {
		b.includeNamed("checkpoint")
	}
	if len(b.mix.ops) < 3 && !b.isWide() {
		b.includeSome(b.commonOperations(), 2)
	}
	if len(b.mix.ops) == 0 {
		b.includeSome(b.usable, 2)
	}
	indexed := slices.ContainsFunc(b.mix.ops, func(op *operation) bool {
		return slices.ContainsFunc(tags(tagBtree, tagHash, tagGIN, tagGiST, tagSPGiST, tagBloom), op.has)
	})
	// Every row is checked after every recovery, which a wide case cannot afford for all its tracks.
	b.mix.dense = (b.chance(3) || indexed && b.chance(55)) && (!b.isWide() || b.mix.indexes > 0 || b.chance(35))
}

func (b *builder) require(op *operation) {
	b.mix.required = append(b.mix.required, op)
	b.include(op)
}

func (b *builder) include(op *operation) {
	if op != nil && op.weight > 0 && !slices.Contains(b.mix.ops, op) {
		b.mix.ops = append(b.mix.ops, op)
		b.mix.weights = append(b.mix.weights, op.weight*b.number(1, 2, 2, 3))
	}
}

func (b *builder) includeNamed(names ...string) {
	for _, name := range names {
		b.include(b.usable.named(name))
	}
}

// includeSome adds up to n more of the operations. Creators get a fair chance
// here, though their weights keep them rare within a case.
func (b *builder) includeSome(from operations, n int) {
	for range n {
		from = filter(from, func(op *operation) bool { return op.weight > 0 && !slices.Contains(b.mix.ops, op) })
		if len(from) == 0 {
			return
		}
		weights := make([]int, len(from))
		for i, op := range from {
			weights[i] = op.weight + 5
		}
		b.include(from[b.weighted(weights...)])
	}
}
