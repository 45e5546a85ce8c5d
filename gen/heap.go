package gen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

func heapOperations() operations {
	reclaim := []string{"vacuum", "index-scan"}
	return operations{
		{
			name: "insert", tags: tags(tagHeap), weight: 10, access: shared, inBlock: true,
			draw: func(b *builder, t *schema.Table) { b.insert(t, b.growth(t)) },
		},
		{
			name: "copy", tags: tags(tagHeap, tagBulkExtend), weight: 10, access: shared, inBlock: true,
			draw: func(b *builder, t *schema.Table) { b.copyRows(t, b.growth(t), "") },
		},
		{
			name: "copy-freeze", tags: tags(tagVisibility, tagRewrite), effects: tags(tagBulkExtend, tagTransaction), weight: 3,
			access: exclusive, on: plain,
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "BEGIN")
				b.truncate(t)
				b.copyRows(t, b.initialRows(t), " (FREEZE)")
				b.sqlOn(t, "COMMIT")
			},
		},
		{
			name: "update", tags: tags(tagHeap), weight: 10, access: shared, inBlock: true, on: hasRows, after: "insert",
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "UPDATE %s SET n = %s WHERE %s", t.Name, b.oneOf("n + 1", "n + 1", "id", "id % 7"), where(b.someRows(t)))
			},
		},
		{
			// From nine columns on, a null makes a row's header longer, and an update logs only the bytes that it changes.
			name: "change-nulls", tags: tags(tagHeap), weight: 8, access: exclusive, inBlock: true, on: hasRows, after: "insert",
			draw: (*builder).changeNulls,
		},
		{
			// A new key is never a HOT update.
			name: "update-key", tags: tags(tagHeap), weight: 4, access: shared, inBlock: true, on: hasRows, after: "insert",
			then: reclaim,
			draw: func(b *builder, t *schema.Table) {
				old := b.nearbyIDs(t)
				t.Rows = t.Rows.Without(old)
				b.sqlOn(t, "UPDATE %s SET id = id + %d WHERE %s", t.Name, b.grow(t, old.Len()).First-old.First, where(old))
			},
		},
		{
			name: "change-scattered", tags: tags(tagHeap), weight: 4, access: shared, inBlock: true, on: hasRows, after: "insert",
			then: reclaim,
			draw: func(b *builder, t *schema.Table) {
				change := fmt.Sprintf(b.oneOf("DELETE FROM %s", "UPDATE %s SET n = n + 1"), t.Name)
				span := b.claim(t, b.locate(t, b.many(t)))
				b.sqlOn(t, "%s WHERE %s AND id %% %d = 0", change, where(span), max(b.number(2, 3, 10, 3*t.RowsPerPage), span.Len()/statementRows))
			},
		},
		{
			name: "delete", tags: tags(tagHeap), weight: 10, access: shared, inBlock: true, on: hasRows, after: "insert",
			then: reclaim,
			draw: func(b *builder, t *schema.Table) {
				span := b.claim(t, b.locate(t, b.number(b.few(t), b.many(t))))
				b.sqlOn(t, "DELETE FROM %s WHERE %s", t.Name, where(span))
				t.Rows = t.Rows.Without(span)
			},
		},
		{
			name: "delete-tail", tags: tags(tagHeap), weight: 8, access: shared, inBlock: true, on: hasRows, after: "insert",
			then: reclaim, draw: (*builder).deleteTail,
		},
		{
			name: "upsert", tags: tags(tagHeap), weight: 4, access: shared, inBlock: true, after: "keyed-table",
			on: func(t *schema.Table) bool { return t.Keyed && hasRows(t) },
			draw: func(b *builder, t *schema.Table) {
				var span schema.Span
				if b.chance(35) {
					span = b.fresh(t, b.few(t))
				} else {
					span = b.nearbyIDs(t)
				}
				t.Rows = t.Rows.With(span)
				b.sqlOn(t, "INSERT INTO %s SELECT %s ON CONFLICT (id) DO %s", t.Name, series(span), b.oneOf("UPDATE SET n = 1", "UPDATE SET n = 2", "NOTHING"))
			},
		},
		{
			name: "keyed-table", tags: tags(tagHeap), when: roomForTable,
			draw: func(b *builder, _ *schema.Table) {
				t := b.defineTable(schema.Table{Keyed: true}, b.drawShape(), "")
				b.insert(t, b.initialRows(t))
			},
		},
		{
			name: "merge", tags: tags(tagHeap), weight: 3, access: shared, inBlock: true, on: hasRows, after: "insert",
			draw: func(b *builder, t *schema.Table) {
				span := b.nearbyIDs(t)
				t.Rows = t.Rows.With(span)
				b.sqlOn(t, "MERGE INTO %s USING %s g ON id = g WHEN MATCHED AND id %% 3 = 0 THEN DELETE "+
					"WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (g)", t.Name, series(span))
			},
		},
		{
			name: "lock-rows", tags: tags(tagHeap), weight: 5, access: shared, inBlock: true, on: hasRows, after: "insert",
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "SELECT FROM %s WHERE %s FOR %s", t.Name, where(b.someRows(t)), b.oneOf("UPDATE", "NO KEY UPDATE", "SHARE", "KEY SHARE"))
			},
		},
		{
			name: "index-scan", tags: tags(tagHeap), weight: 3, access: shared, on: shareable,
			draw: func(b *builder, t *schema.Table) { b.scanIndex(t, "id > 0") },
		},
		{
			// Reading sets hint bits and prunes pages.
			name: "scan", tags: tags(tagHeap), weight: 4, access: shared, inBlock: true,
			draw: func(b *builder, t *schema.Table) { b.sqlOn(t, "SELECT sum(n) FROM %s", t.Name) },
		},
	}
}

func series(span schema.Span) string {
	return fmt.Sprintf("generate_series(%d, %d)", span.First, span.Last)
}

func (b *builder) changeNulls(t *schema.Table) {
	const columns = 7
	var additions, values []string
	for i := range columns {
		additions, values = append(additions, fmt.Sprintf("ADD IF NOT EXISTS f%d bool", i)), append(values, fmt.Sprintf("f%d = true", i))
	}
	b.sqlOn(t, "ALTER TABLE %s %s", t.Name, strings.Join(additions, ", "))
	rows := where(b.claim(t, b.locate(t, b.few(t))))
	b.sqlOn(t, "UPDATE %s SET %s WHERE %s", t.Name, strings.Join(values, ", "), rows)
	b.sqlOn(t, "UPDATE %s SET f%d = NULL WHERE %s", t.Name, b.below(columns), rows)
}

func (b *builder) insert(t *schema.Table, n int) {
	if span := b.grow(t, n); n == 1 {
		b.sqlOn(t, "INSERT INTO %s VALUES (%d)", t.Name, span.First)
	} else {
		b.sqlOn(t, "INSERT INTO %s SELECT %s", t.Name, series(span))
	}
}

func (b *builder) copyRows(t *schema.Table, n int, options string) {
	span := b.grow(t, n)
	if n > 9 {
		b.sqlOn(t, "COPY %s (id) FROM PROGRAM 'seq %s%d %d'%s", t.Name, b.batching(n), span.First, span.Last, options)
		return
	}
	var data strings.Builder
	for id := span.First; id <= span.Last; id++ {
		data.WriteString(strconv.Itoa(id) + "\n")
	}
	b.add(model.SQL{Session: b.session(t.Database), Text: fmt.Sprintf("COPY %s (id) FROM STDIN%s", t.Name, options), Data: data.String()})
}

// batching often returns a flag that makes seq pad its lines with zeros. COPY
// writes a batch for every 1,000 rows or 64 kB of input, and only from the second
// batch on does it extend a table by more than it needs.
func (b *builder) batching(rows int) string {
	const batchBytes, longestLine = 1 << 16, 8000
	if b.chance(35) {
		return ""
	}
	batch := rows * b.number(95, 80, 45, 30) / 100
	return fmt.Sprintf("-f %%0%d.0f ", min(batchBytes/batch, longestLine))
}

// deleteTail empties the last pages of a table. Ids follow the order of pages
// only until rows move, so it often goes by block number.
func (b *builder) deleteTail(t *schema.Table) {
	count := t.Rows.Count()
	kept := count - b.many(t)
	if b.chance(30) || huge(t) && b.chance(60) {
		kept = b.boundary(t, -1) * t.RowsPerPage
	}
	kept = max(0, min(kept, count-1))
	span := schema.Span{First: t.Rows.Nth(kept), Last: t.NextID - 1}
	switch {
	case b.tx != nil || len(b.schema.OtherLocks(t, nil)) > 0:
		span = b.claim(t, span)
		b.sqlOn(t, "DELETE FROM %s WHERE %s", t.Name, where(span))
	case plain(t) && b.chance(50):
		b.sqlOn(t, "DELETE FROM %s WHERE ctid >= '(%d,0)'", t.Name, kept/t.RowsPerPage)
		span.First = t.Rows.Nth(kept / t.RowsPerPage * t.RowsPerPage)
	default:
		b.sqlOn(t, "DELETE FROM %s WHERE id >= %d", t.Name, span.First)
	}
	t.Rows = t.Rows.Without(span)
}
