package gen

import (
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// Numbers of blocks at which PostgreSQL changes how it lists them.
const (
	blocksPerRead = 512     // a base backup reads a summary's blocks in batches
	bitmapBlocks  = 4096    // a summary's array for one chunk becomes a bitmap
	chunkBlocks   = 1 << 16 // a summary starts another chunk
)

// blocksInHeader returns how many block numbers so many pages of an incremental file's header hold.
func (b *builder) blocksInHeader(pages int) int {
	const fixedPart, blockNumber = 12, 4
	return (pages*b.build.BlockSize - fixedPart) / blockNumber
}

// sweepablePages draws a length of which a bitmap's worth of blocks is under
// nine tenths. A file of which more has changed is sent whole.
func (b *builder) sweepablePages() int { return b.between(4950, 5200) }

// blocksInBuffer returns how many block numbers a header holds before it fills a base backup's buffer.
func (b *builder) blocksInBuffer() int {
	const sinkBuffer = 32 << 10
	return b.blocksInHeader(max(sinkBuffer/b.build.BlockSize-1, 1))
}

// pagesToFillBuffer is the length at which so many blocks stay under nine tenths of a table.
func (b *builder) pagesToFillBuffer() int { return b.blocksInBuffer() * 8 / 7 }

func (b *builder) createTableForSweeps() {
	pages := b.sweepablePages()
	if b.chance(70) {
		pages = max(pages, b.pagesToFillBuffer()+b.between(0, 100))
	}
	b.createRowPerPageTable(pages)
}

// createRowPerPageTable makes a table whose row n is alone in block n-1, with room for
// its updates. The pages are nearly empty, so they cost little WAL.
func (b *builder) createRowPerPageTable(pages int) {
	t := b.defineTable(schema.Table{Keyed: true}, shape{width: b.build.BlockSize / 20, fillfactor: 10}, "")
	b.insert(t, pages)
}

// hugeTable returns a table of thousands of pages on which no transaction has locks, or nil.
func (b *builder) hugeTable() *schema.Table {
	b.endTransactions()
	i := slices.IndexFunc(b.schema.Tables, func(t *schema.Table) bool { return huge(t) && t.RowsPerPage == 1 })
	if i < 0 {
		return nil
	}
	return b.schema.Tables[i]
}

// sweepEpisode changes numbers of blocks that are at or next to thresholds: a small one, and then
// a bitmap's or, in a long table, the buffer's. Then it mostly fills a bitmap again, and cuts the table within that.
func (b *builder) sweepEpisode() {
	t := b.hugeTable()
	if t == nil {
		b.plainEpisode()
		return
	}
	threshold := b.number(blocksPerRead*b.between(1, 7), b.blocksInHeader(1), b.blocksInHeader(1), b.blocksInHeader(2))
	most := bitmapBlocks + b.number(-1, 0, 1, 1, b.between(2, 200), b.between(2, 200))
	if t.Pages() >= b.pagesToFillBuffer() {
		most = max(most, b.blocksInBuffer()+b.number(1, 1, b.between(2, 100)))
	}
	for _, blocks := range []int{threshold + b.number(-1, 0, 0, 1, 1), most} {
		b.sweep(t, blocks, b.number(0, b.between(1, 100)))
		b.incremental(model.Backup{})
	}
	if b.offers(tagVisibility) && b.maybe(tagTruncation, 90) {
		b.sweep(t, bitmapBlocks+b.between(0, 40), 0)
		b.cutDeep(t)
		if b.chance(35) {
			b.operate(b.between(1, 3))
		}
		b.incremental(model.Backup{})
	}
}

// sweep changes exactly so many blocks, each once, going down from a margin before the
// table's end. It may leave out every so many, which gives a bitmap a pattern.
func (b *builder) sweep(t *schema.Table, blocks, margin int) {
	period, gaps := b.number(0, 29, 37), ""
	if period > 0 {
		gaps = fmt.Sprintf(" AND id %% %d <> 0", period)
	}
	end := t.Pages() - margin
	first := end
	for ; blocks > 0 && first > 0; first-- {
		if period == 0 || first%period != 0 {
			blocks--
		}
	}
	// An array keeps blocks in the order of their records, and a backup merges the summaries of several checkpoints.
	parts := [][2]int{{first, end}}
	if b.chance(50) {
		middle := b.between(first, end)
		parts = [][2]int{{first, middle}, {middle, end}}
		shuffle(b.dice, parts)
	}
	for i, part := range parts {
		if i > 0 && b.chance(40) {
			b.do("checkpoint")
		}
		b.touchBlocks(t, part[0], part[1], gaps)
	}
}

// touchBlocks updates the rows from one block up to another that meet a further condition.
func (b *builder) touchBlocks(t *schema.Table, first, end int, condition string) {
	b.current = t.Name
	b.sqlOn(t, "UPDATE %s SET n = n + 1 WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'%s", t.Name, first, end, condition)
}

// cutDeep removes enough of a table's end for VACUUM to find it worth truncating.
func (b *builder) cutDeep(t *schema.Table) {
	const alwaysWorthIt, fraction = 1000, 16
	least := min(alwaysWorthIt, t.Pages()/fraction) + 1
	kept := max(1, t.Pages()-b.between(least, b.number(1200, 1200, 3900)))
	b.sqlOn(t, "DELETE FROM %s WHERE ctid >= '(%d,0)'", t.Name, kept)
	t.Rows = t.Rows.Without(schema.Span{First: t.Rows.Nth(kept), Last: t.NextID - 1})
	if b.chance(30) {
		b.do("checkpoint")
	}
	b.sqlOn(t, "VACUUM %s%s", b.vacuumClause(false), t.Name)
}
