package gen

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// A builder draws one case.
type builder struct {
	dice    // of the part that is being drawn
	*track  // the one that operations are drawn for
	diceFor func(Part) dice
	cfg     Config
	build   model.Build
	usable  operations
	kind    kind
	tracks  []*track
	themes  []theme
	life    life
	out     model.Case
	plan    *plan.Builder // of the steps in out, once the cluster is drawn
	schema  schema.Schema
	names   map[string]int
	forcing bool           // an operation must be drawn, whatever the limits on size
	ran     map[string]int // how often each operation has been drawn

	tx       *schema.Transaction // the transaction that statements go to, if any
	withheld *model.SQL          // if set, it gets the next statement in place of the case
	// What sessions have done since the primary started.
	scanning        bool   // the scan session has its planner settings
	sessionDatabase string // the database that the databaseSession session is in

	checkpoints     int                    // in a wide case, the chance of one more between two events
	noPageImages    bool                   // the cluster is to run without them
	shadowed        bool                   // a standby is compared after each link
	settingsChanged bool                   // the primary runs with other settings than it started with
	smallTables     int                    // how many createManyFiles made
	manifest        model.ManifestChecksum // that every backup asks for, if any
	script          *script                // the workload, if there is one
}

// newBuilder starts a narrow case, with one track.
func newBuilder(cfg Config, diceFor func(Part) dice) *builder {
	b := &builder{
		dice: diceFor(kindPart), diceFor: diceFor, cfg: cfg, build: cfg.build(), usable: cfg.usableOperations(),
		kind: kindNamed(Narrow), names: map[string]int{}, ran: map[string]int{},
	}
	b.track = b.addTrack()
	return b
}

// name returns a name that the case has not used.
func (b *builder) name(prefix string) string {
	b.names[prefix]++
	return prefix + strconv.Itoa(b.names[prefix])
}

func (b *builder) add(action model.Action) {
	if b.withheld != nil {
		*b.withheld = action.(model.SQL)
		return
	}
	if err := b.plan.Add(action); err != nil {
		panic(fmt.Errorf("planning step %d: %w", len(b.out.Steps)+1, err))
	}
	b.out.Steps = append(b.out.Steps, model.Step{Action: action})
}

func (b *builder) hasStandby() bool { return b.plan.State().Standby != nil }

// sqlIn adds a statement in a session.
func (b *builder) sqlIn(session model.Session, format string, args ...any) {
	b.add(model.SQL{Session: session, Text: fmt.Sprintf(format, args...)})
}

// sql adds a statement in database postgres.
func (b *builder) sql(format string, args ...any) { b.sqlIn(b.session(""), format, args...) }

// sqlOn adds a statement in the database of a table.
func (b *builder) sqlOn(t *schema.Table, format string, args ...any) {
	b.sqlIn(b.session(t.Database), format, args...)
}

func (b *builder) session(database string) model.Session {
	switch {
	case b.script != nil:
		return b.sessionOutsideWorkload()
	case b.tx != nil:
		return model.Session{Name: b.tx.Session}
	case database != "":
		b.sessionDatabase = database
		return model.Session{Name: databaseSession, Database: database}
	}
	return model.Session{}
}

func (b *builder) offers(tag model.Tag) bool {
	return b.cfg.offers(tag, b.usable) && (tag != model.TagStandby && tag != tagStandbyAcrossSwitch || !b.life.dropsWAL)
}

// maybe decides whether to use a mechanism this time.
func (b *builder) maybe(tag model.Tag, percent int) bool { return b.chance(percent) && b.offers(tag) }

// wants is maybe for a decision made once in a case, which Focus forces.
func (b *builder) wants(tag model.Tag, percent int) bool {
	return b.cfg.focuses(tag) || b.maybe(tag, percent)
}

// setting returns the value that the cluster starts with, or "" for the server's default.
func (b *builder) setting(name string) string {
	return lastValue(slices.Concat(model.BaseSettings(), b.out.Cluster.Settings), name)
}

// suits reports whether an operation can use a table without failing or waiting.
func (b *builder) suits(op *operation, t *schema.Table) bool {
	if op.on != nil && !op.on(t) || b.tx != nil && !shareable(t) || op.access == exclusive && huge(t) {
		return false
	}
	return !slices.ContainsFunc(b.schema.OtherLocks(t, b.tx), func(l schema.Lock) bool {
		return l.Exclusive || op.access == exclusive || l.Pinned && op.needsCleanupLock()
	})
}

// ready reports whether an operation's preconditions hold, and for which tables.
func (b *builder) ready(op *operation) ([]*schema.Table, bool) {
	if b.tx != nil && !op.inBlock || op.when != nil && !op.when(b) {
		return nil, false
	}
	if op.access == noTable {
		return nil, true
	}
	tables := filter(b.ownTables(), func(t *schema.Table) bool { return b.suits(op, t) })
	return tables, len(tables) > 0
}

// try draws an operation if it is ready, or else the first that is ready among
// those that it comes after. It returns the one drawn, or nil.
func (b *builder) try(op *operation) *operation {
	for ; op != nil; op = b.usable.named(op.after) {
		if tables, ok := b.ready(op); ok {
			b.run(op, b.choose(tables))
			return op
		}
	}
	return nil
}

// choose mostly stays on the current table: bugs need several changes to one file.
func (b *builder) choose(tables []*schema.Table) *schema.Table {
	if len(tables) == 0 {
		return nil
	}
	same := filter(tables, func(t *schema.Table) bool { return t.Name == b.current })
	if len(same) > 0 && b.chance(b.mix.sameTable) {
		tables = same
	}
	return pick(b.dice, tables)
}

func (b *builder) run(op *operation, t *schema.Table) {
	if t != nil {
		b.current = t.Name
		if b.tx != nil {
			lock := b.tx.Lock(t)
			lock.Exclusive = lock.Exclusive || op.access == exclusive
		}
	}
	op.draw(b, t)
	b.ran[op.name]++
	b.last = op
}

// do draws an operation by name, unless it is ruled out.
func (b *builder) do(name string) { b.try(b.usable.named(name)) }

// longestSetup bounds how many operations can stand between an operation and its precondition.
const longestSetup = 6

// prepare makes an operation's precondition true, if it can.
func (b *builder) prepare(op *operation) {
	for range longestSetup {
		if _, ok := b.ready(op); ok || b.try(b.usable.named(op.after)) == nil {
			return
		}
	}
}

// force draws an operation, after whatever it takes.
func (b *builder) force(op *operation) {
	b.forcing = true
	defer func() { b.forcing = false }()
	if _, ok := b.ready(op); !ok {
		b.endTransactions()
		b.prepare(op)
	}
	if _, ok := b.ready(op); !ok {
		b.createTable(schema.Table{}, "")
		b.prepare(op)
	}
	if b.try(op) != op {
		panic("cannot meet the precondition of " + op.name)
	}
}
