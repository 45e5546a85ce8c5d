package gen

import (
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// busySequences is how many of a database's sequences give values together. The others often have one
// change between two backups, so that no later record logs what that one left out.
const busySequences = 4

func sequenceOperations() operations {
	// A new file, or a new value, is put to the test by the values that are taken from it next.
	use := func(name string, weight int, effects []model.Tag, draw func(b *builder, q schema.Sequence)) *operation {
		return &operation{
			name: name, tags: tags(tagSequence), effects: effects, weight: weight, after: "create-sequence", then: []string{"nextval", "nextval-of-each"},
			when: func(b *builder) bool { return len(b.schema.Sequences) > 0 },
			draw: func(b *builder, _ *schema.Table) { draw(b, b.chooseSequence(name == "nextval" && b.chance(80))) },
		}
	}
	return operations{
		{
			name: "create-sequence", tags: tags(tagSequence), weight: 3, creates: true,
			draw: func(b *builder, _ *schema.Table) {
				b.createSequence("")
				// Only the last changes to each are put to the test by recovery, and they cost little.
				for b.isWide() && len(b.schema.Sequences) < 2*busySequences {
					b.createSequence("")
				}
			},
		},
		use("nextval", 10, nil, (*builder).nextval),
		use("nextval-of-each", 8, nil, func(b *builder, q schema.Sequence) {
			var calls []string
			for _, other := range filter(b.schema.Sequences, func(other schema.Sequence) bool { return other.Database == q.Database }) {
				calls = append(calls, "nextval('"+other.Name+"')")
			}
			b.sqlIn(b.session(q.Database), "SELECT %s", strings.Join(calls[:min(len(calls), busySequences)], ", "))
		}),
		use("setval", 7, nil, func(b *builder, q schema.Sequence) {
			b.sqlIn(b.session(q.Database), "SELECT setval('%s', %d%s)", q.Name, b.between(1, 1000), b.perhaps(45, ", false"))
		}),
		use("restart-sequence", 3, tags(tagRewrite), func(b *builder, q schema.Sequence) {
			b.alterSequence(q, "RESTART", "RESTART WITH 500")
		}),
		// All but OWNED BY give the sequence a new file. The limits are far from any value that a case reaches.
		use("alter-sequence", 5, tags(tagRewrite), func(b *builder, q schema.Sequence) {
			b.alterSequence(q, "INCREMENT 3", "INCREMENT 1", "START WITH 7", "CACHE 5", "CACHE 1", "MINVALUE 0",
				"NO MINVALUE", "MAXVALUE 1000000000", "NO MAXVALUE", "AS integer", "AS bigint", "CYCLE", "NO CYCLE", "OWNED BY NONE")
		}),
		use("set-sequence-persistence", 6, tags(tagUnlogged, tagRewrite), func(b *builder, q schema.Sequence) {
			b.alterSequence(q, map[bool]string{true: "SET LOGGED", false: "SET UNLOGGED"}[q.Unlogged])
			b.schema.Sequences[slices.Index(b.schema.Sequences, q)].Unlogged = !q.Unlogged
		}),
		use("drop-sequence", 1, tags(tagRewrite), func(b *builder, q schema.Sequence) {
			b.sqlIn(b.session(q.Database), "DROP SEQUENCE %s", q.Name)
			b.schema.Sequences = without(b.schema.Sequences, q)
		}),
	}
}

// createSequence mostly takes a first value too, which leaves others reserved.
func (b *builder) createSequence(database string) {
	q, kind := schema.Sequence{Name: b.name("q"), Database: database}, ""
	if database == "" && b.maybe(tagUnlogged, 40) {
		q.Unlogged, kind = true, "UNLOGGED "
	}
	b.sqlIn(b.session(database), "CREATE %sSEQUENCE %s%s", kind, q.Name, b.perhaps(25, " CACHE 10"))
	b.schema.Sequences, b.sequence = append(b.schema.Sequences, q), q.Name
	if b.chance(75) {
		b.nextval(q)
	}
}

// chooseSequence picks any, or the track's last one.
func (b *builder) chooseSequence(stay bool) schema.Sequence {
	from := filter(b.schema.Sequences, func(q schema.Sequence) bool { return q.Name == b.sequence })
	if len(from) == 0 || !stay {
		from = b.schema.Sequences
	}
	q := pick(b.dice, from)
	b.sequence = q.Name
	return q
}

// nextval takes one value, or about as many as one WAL record covers, which is 32.
func (b *builder) nextval(q schema.Sequence) {
	if b.chance(70) {
		b.sqlIn(b.session(q.Database), "SELECT nextval('%s')", q.Name)
	} else {
		b.sqlIn(b.session(q.Database), "SELECT max(nextval('%s')) FROM generate_series(1, %d)", q.Name, b.number(5, 31, 32, 33, 100))
	}
}

func (b *builder) alterSequence(q schema.Sequence, clauses ...string) {
	b.sqlIn(b.session(q.Database), "ALTER SEQUENCE %s %s", q.Name, b.oneOf(clauses...))
}

func without[T comparable](items []T, gone T) []T {
	return slices.DeleteFunc(items, func(item T) bool { return item == gone })
}
