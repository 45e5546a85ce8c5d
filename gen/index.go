package gen

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

const (
	maxIndexes  = 3      // of one access method on one table
	scanSession = "scan" // the session in which the planner prefers plain index scans
)

// An indexKind is one way to define an index of some access method.
type indexKind struct {
	keys    string // with their parentheses, and anything that comes before WITH
	options string
	probe   string // a condition that the index can answer
}

// createIndex returns the operation that builds an index, named create-METHOD.
func createIndex(method model.Tag, kinds ...indexKind) *operation {
	return &operation{
		name: "create-" + string(method), tags: tags(method), weight: 2, creates: true, access: exclusive, inBlock: true,
		on: func(t *schema.Table) bool {
			return len(indexesOf(t, method)) < maxIndexes && len(t.Indexes) < 2*maxIndexes
		},
		after: "create-table",
		draw: func(b *builder, t *schema.Table) {
			drawn := slices.Clone(kinds)
			shuffle(b.dice, drawn)
			for _, kind := range drawn[:min(len(drawn), max(1, b.mix.indexes-len(t.Indexes)))] {
				b.buildIndex(t, method, kind)
			}
		},
	}
}

// indexOperations returns the operations that every access method has. An index reshapes
// itself in the course of changes to its table, so they aim those at one that has it.
func indexOperations(method model.Tag) operations {
	name, has := string(method), indexedBy(method)
	ops := operations{
		{
			name: "fill-" + name, weight: 10, access: shared, inBlock: true, on: has, then: []string{"vacuum", "drain-" + name},
			draw: func(b *builder, t *schema.Table) { b.insert(t, b.growth(t)) },
		},
		{
			name: "churn-" + name, weight: 8, access: shared, inBlock: true, on: has, then: []string{"scan-" + name},
			draw: (*builder).churn,
		},
		{
			name: "drain-" + name, effects: tags(tagVisibility), weight: 8, access: shared, on: has,
			then: []string{"fill-" + name, "vacuum"},
			draw: (*builder).drain,
		},
		{
			name: "scan-" + name, weight: 4, access: shared, on: both(has, shareable), then: []string{"fill-" + name, "churn-" + name},
			draw: func(b *builder, t *schema.Table) { b.scanIndex(t, pick(b.dice, indexesOf(t, method)).Probe) },
		},
		{
			name: "rebuild-" + name, effects: tags(tagRewrite), weight: 1, access: exclusive, inBlock: true, on: both(has, plain),
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "REINDEX INDEX %s%s", b.concurrently(t), pick(b.dice, indexesOf(t, method)).Name)
			},
		},
		{
			name: "drop-" + name, effects: tags(tagRewrite), weight: 1, access: exclusive, inBlock: true, on: has,
			draw: func(b *builder, t *schema.Table) {
				index := pick(b.dice, indexesOf(t, method))
				b.sqlOn(t, "DROP INDEX %s%s", b.concurrently(t), index.Name)
				t.Indexes = slices.DeleteFunc(t.Indexes, func(other schema.Index) bool { return other == index })
			},
		},
	}
	for _, op := range ops {
		op.tags, op.after = tags(method), "create-"+name
	}
	return ops
}

func indexesOf(t *schema.Table, method model.Tag) []schema.Index {
	return filter(t.Indexes, func(index schema.Index) bool { return index.Method == string(method) })
}

func indexedBy(method model.Tag) func(*schema.Table) bool {
	return func(t *schema.Table) bool { return len(indexesOf(t, method)) > 0 }
}

func (b *builder) buildIndex(t *schema.Table, method model.Tag, kind indexKind) {
	index := schema.Index{Name: b.name("i"), Method: string(method), Probe: kind.probe}
	definition := kind.keys
	if kind.options != "" {
		definition += " WITH (" + kind.options + ")"
	}
	b.sqlOn(t, "CREATE INDEX %s%s ON %s USING %s %s", b.concurrently(t), index.Name, t.Name, method, definition)
	t.Indexes = append(t.Indexes, index)
}

// concurrently sometimes returns that keyword, where it has no transaction to wait for.
func (b *builder) concurrently(t *schema.Table) string {
	if !noTransaction(b) || !plain(t) {
		return ""
	}
	return b.perhaps(20, "CONCURRENTLY ")
}

// scanIndex marks the dead entries of an index, which a later insert into a full page removes.
func (b *builder) scanIndex(t *schema.Table, condition string) {
	session := model.Session{Name: scanSession}
	if !b.scanning {
		b.sqlIn(session, "SET enable_seqscan = off")
		b.sqlIn(session, "SET enable_bitmapscan = off")
		b.scanning = true
	}
	b.sqlIn(session, "SELECT sum(n) FROM %s WHERE %s", t.Name, condition)
}

// churn leaves dead index entries among live ones.
func (b *builder) churn(t *schema.Table) {
	if !hasRows(t) {
		b.insert(t, b.growth(t))
		return
	}
	span := b.claim(t, b.locate(t, min(b.many(t), statementRows)))
	b.sqlOn(t, "UPDATE %s SET n = %s WHERE %s", t.Name, b.oneOf("n + 1", "1 - n", "id % 3", "id"), where(span))
}

// drain empties index pages, so that VACUUM unlinks them.
func (b *builder) drain(t *schema.Table) {
	if count := t.Rows.Count(); count > 0 {
		span := b.claim(t, b.locate(t, b.number(b.many(t), min(count*4/5, 30*statementRows), min(count, 30*statementRows))))
		b.sqlOn(t, "DELETE FROM %s WHERE %s", t.Name, where(span))
		t.Rows = t.Rows.Without(span)
	}
	b.sqlOn(t, "VACUUM %s%s", b.vacuumClause(len(b.schema.OtherLocks(t, nil)) > 0), t.Name)
}
