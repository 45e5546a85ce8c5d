package gen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
)

const (
	maxTables        = 7
	maxTablesOfTrack = 3    // in a wide case
	hugePages        = 2000 // past this a table is never copied or changed as a whole
)

func tableOperations() operations {
	return operations{
		{
			name: "create-table", tags: tags(tagHeap), weight: 1, inBlock: true, when: roomForTable,
			draw: func(b *builder, _ *schema.Table) { b.createTable(schema.Table{}, "") },
		},
		{
			name: "create-table-as", tags: tags(tagRewrite), weight: 2, inBlock: true, when: roomForTable,
			access: exclusive, on: shareable,
			draw: func(b *builder, from *schema.Table) {
				t := &schema.Table{Name: b.name("t"), RowsPerPage: from.RowsPerPage, Rows: from.Rows, NextID: from.NextID}
				b.sql("CREATE TABLE %s AS SELECT id, n, ''::char(%d) AS v FROM %s", t.Name, b.widthFor(from.RowsPerPage), from.Name)
				b.register(t)
			},
		},
		{
			name: "drop-table", tags: tags(tagRewrite), weight: 2, inBlock: true, after: "create-table",
			access: exclusive, on: func(t *schema.Table) bool { return !t.Lasting }, then: []string{"create-table"},
			draw: func(b *builder, t *schema.Table) {
				if len(t.Views) > 0 {
					b.sqlOn(t, "DROP TABLE %s CASCADE", t.Name)
				} else {
					b.sqlOn(t, "DROP TABLE %s", t.Name)
				}
				b.schema.Tables = slices.DeleteFunc(b.schema.Tables, func(other *schema.Table) bool { return other == t })
			},
		},
	}
}

func roomForTable(b *builder) bool {
	if b.isWide() {
		return len(b.ownTables()) < maxTablesOfTrack || b.forcing
	}
	return len(b.schema.Tables) < maxTables || b.forcing
}

func huge(t *schema.Table) bool    { return t.Pages() > hugePages }
func hasRows(t *schema.Table) bool { return len(t.Rows) > 0 }
func plain(t *schema.Table) bool   { return len(t.Partitions) == 0 }

// shareable means that every session of database postgres sees the table.
func shareable(t *schema.Table) bool { return t.Database == "" && t.Persistence != schema.Temporary }

func both(first, second func(*schema.Table) bool) func(*schema.Table) bool {
	return func(t *schema.Table) bool { return first(t) && second(t) }
}

// longestShortValue is the most bytes that PostgreSQL stores with a header of one.
const longestShortValue = 126

// A shape is how rows lie in pages. Padding and a low fill factor give many pages for few rows.
type shape struct {
	width, fillfactor int
	neverToasted      bool
}

func (b *builder) drawShape() shape {
	if b.mix.dense && b.chance(80) {
		return shape{width: b.number(0, 0, 20), fillfactor: 100}
	}
	width := b.number(100, 200, 400, 400, 900, 1800)
	if b.isWide() {
		width = b.number(400, 900, 900, 1800)
	}
	return shape{width: width * b.build.BlockSize / 8192, fillfactor: b.number(100, 100, 100, 90, 50, 20, 10)}
}

func (s shape) rowsPerPage(blockSize int) int {
	const pageHeader, linePointer, fixedPart = 24, 4, 32
	length := fixedPart
	switch {
	case s.width > longestShortValue:
		length += 4 + s.width
	case s.width > 0:
		length += 1 + s.width
	}
	room := blockSize - pageHeader - blockSize*(100-s.fillfactor)/100
	return max(1, room/((length+7)/8*8+linePointer))
}

// widthFor returns the padding that puts about so many rows in a full page.
func (b *builder) widthFor(rowsPerPage int) int {
	return max(1, b.build.BlockSize/max(rowsPerPage, 5)-48)
}

func (s shape) columns(t *schema.Table) string {
	columns := "id int"
	if t.Keyed {
		columns += " PRIMARY KEY"
	}
	columns += ", n int DEFAULT 0"
	if s.width > 0 {
		storage := ""
		if s.neverToasted {
			storage = " STORAGE PLAIN"
		}
		columns += fmt.Sprintf(", v char(%d)%s DEFAULT ''", s.width, storage)
	}
	return columns
}

func (s shape) options() string {
	if s.fillfactor == 100 {
		return ""
	}
	return fmt.Sprintf(" WITH (fillfactor = %d)", s.fillfactor)
}

// createTable creates and fills a table like t, with a clause after its options.
func (b *builder) createTable(t schema.Table, clause string) {
	t.Keyed = b.chance(85)
	// An owned sequence goes wherever its table goes: into other databases, and between logged and unlogged.
	t.Serial = (t.Database != "" || b.mix.has(tagSequence) || b.mix.has(tagUnlogged)) && b.maybe(tagSequence, 35)
	made := b.defineTable(t, b.drawShape(), clause)
	b.insert(made, b.initialRows(made))
}

func (b *builder) defineTable(t schema.Table, s shape, clause string) *schema.Table {
	t.Name, t.NextID, t.RowsPerPage = b.name("t"), 1, s.rowsPerPage(b.build.BlockSize)
	// Padding brings a TOAST table, which stays empty and costs as much to back up and check as any.
	s.neverToasted = b.isWide() && s.width > longestShortValue && b.chance(90)
	columns := s.columns(&t)
	if t.Toasted {
		columns += ", " + b.toastColumn()
	}
	if t.Serial {
		columns += ", s serial"
	}
	kind := strings.TrimSpace(string(t.Persistence) + " TABLE")
	b.sqlOn(&t, "CREATE %s %s (%s)%s%s", kind, t.Name, columns, s.options(), clause)
	b.register(&t)
	return &t
}

// register adds a new table to the schema, and turns the case to it.
func (b *builder) register(t *schema.Table) {
	t.Track = b.trackID
	b.schema.Tables = append(b.schema.Tables, t)
	b.current = t.Name
	if b.tx != nil {
		*b.tx.Lock(t) = schema.Lock{Table: t.Name, Exclusive: true}
	}
}

func (b *builder) initialRows(t *schema.Table) int {
	pages := b.between(10, 48)
	switch b.weighted(72, 14, 7, 7) {
	case 1:
		pages = b.between(49, 100)
	case 2:
		pages = b.number(16, 32, 64) + b.between(-1, 1)
	case 3:
		pages = b.between(1, 9)
	}
	switch {
	case b.cfg.Profile == Probe:
		pages = min(pages, 16)
	case b.kind.Kind == Lean:
		pages = pages/4 + 1
	case b.isWide() && pages > 65:
		pages /= 2
	}
	limit := 900
	switch {
	case t.Toasted:
		limit = 120
	case t.RowsPerPage > 100 && b.isWide():
		limit = b.number(700, 1000, 1600)
	case t.RowsPerPage > 100:
		limit = b.number(1200, 2500)
	case b.isWide():
		limit = 450
	}
	rows := min(pages, max(1, limit/t.RowsPerPage)) * t.RowsPerPage
	if b.chance(50) {
		rows -= b.below(t.RowsPerPage)
	}
	return rows
}
