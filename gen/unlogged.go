package gen

import "github.com/pgincfuzz/pgincfuzz/gen/internal/schema"

func unloggedOperations() operations {
	unlogged := func(t *schema.Table) bool { return t.Persistence == schema.Unlogged }
	return operations{
		{
			name: "create-unlogged", tags: tags(tagUnlogged), weight: 2, creates: true, inBlock: true, when: roomForTable,
			draw: func(b *builder, _ *schema.Table) {
				b.createTable(schema.Table{Persistence: schema.Unlogged, Toasted: b.maybe(tagToast, 15)}, "")
			},
		},
		{
			// Each access method writes the init fork in its own way.
			name: "index-unlogged", tags: tags(tagUnlogged), weight: 9, access: exclusive, after: "create-unlogged",
			on: func(t *schema.Table) bool { return unlogged(t) && len(t.Indexes) < 2*maxIndexes },
			draw: func(b *builder, t *schema.Table) {
				method := pick(b.dice, indexMethods())
				if create := b.usable.named("create-" + string(method)); create != nil && b.suits(create, t) {
					b.prepare(create)
					b.run(create, t)
				} else {
					b.insert(t, b.growth(t))
				}
			},
		},
		{
			name: "set-logged", tags: tags(tagUnlogged), effects: tags(tagRewrite), weight: 4, after: "create-unlogged",
			access: exclusive, inBlock: true, on: unlogged,
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "ALTER TABLE %s SET LOGGED", t.Name)
				t.Persistence = schema.Permanent
			},
		},
		{
			name: "set-unlogged", tags: tags(tagUnlogged), effects: tags(tagRewrite), weight: 3, after: "create-table",
			access: exclusive, inBlock: true,
			on: func(t *schema.Table) bool {
				return t.Persistence == schema.Permanent && plain(t) && !t.Lasting
			},
			draw: func(b *builder, t *schema.Table) {
				b.sqlOn(t, "ALTER TABLE %s SET UNLOGGED", t.Name)
				t.Persistence = schema.Unlogged
			},
		},
	}
}
