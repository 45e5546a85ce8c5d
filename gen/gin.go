package gen

import "github.com/pgincfuzz/pgincfuzz/gen/internal/schema"

func ginOperations() operations {
	const manyKeys = "ARRAY[id, -id, id + 100000, n]"
	return append(indexOperations(tagGIN),
		createIndex(tagGIN,
			indexKind{"((ARRAY[n]))", "fastupdate = off", "ARRAY[n] @> '{0}'"},
			indexKind{"((ARRAY[id % 3, n]))", "gin_pending_list_limit = 64", "ARRAY[id % 3, n] @> '{0}'"},
			indexKind{"((" + manyKeys + "))", "", manyKeys + " @> '{0}'"},
			indexKind{"((ARRAY[" + longKey(300) + "]))", "fastupdate = off", "ARRAY[" + longKey(300) + "] @> '{0}'"},
		),
		&operation{
			name: "clean-pending-list", tags: tags(tagGIN), weight: 6, after: "create-gin",
			access: shared, on: both(indexedBy(tagGIN), plain),
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "SELECT gin_clean_pending_list('%s')", pick(b.dice, indexesOf(t, tagGIN)).Name)
			},
		},
		&operation{
			// A row takes about a byte in a posting tree, and only an inner leaf can be deleted.
			name: "deep-posting-tree", tags: tags(tagGIN), weight: 1, then: []string{"drain-gin"},
			when: func(b *builder) bool {
				return b.forcing || roomForTable(b) && b.ran["deep-posting-tree"] == 0 && (!b.isWide() || b.mix.dense)
			},
			draw: func(b *builder, _ *schema.Table) {
				t := b.defineTable(schema.Table{}, shape{width: 0, fillfactor: 100}, "")
				b.insert(t, b.build.BlockSize*9/4)
				b.buildIndex(t, tagGIN, indexKind{"((ARRAY[n]))", "fastupdate = off", "ARRAY[n] @> '{0}'"})
			},
		},
	)
}
