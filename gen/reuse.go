package gen

import (
	"github.com/pgincfuzz/pgincfuzz/gen/internal/schema"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// formerTable is the one whose file number is used again. No operation knows of it.
const formerTable = "former"

// renumber gives the empty table a file number that the OID counter has yet to reach, as
// every old table has once the counter has wrapped around. That would take 2^32 OIDs.
const renumber = `DO $$ BEGIN /* as if the OID counter had wrapped around */
  UPDATE pg_class SET relfilenode = oid::bigint + 5000 WHERE oid = '` + formerTable + `'::regclass;
  EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L', 'cat >> ' || pg_relation_filepath('` + formerTable + `'));
END $$`

// takeOID advances the counter by one.
const takeOID = "pg_nextoid('pg_am', 'oid', 'pg_am_oid_index')"

func (b *builder) createTableAheadOfCounter() {
	s := shape{width: b.build.BlockSize / 10, fillfactor: 100}
	b.sql("CREATE TABLE %s (%s)", formerTable, s.columns(&schema.Table{}))
	b.sql("%s", renumber)
	b.sql("INSERT INTO %s SELECT generate_series(1, %d)", formerTable, b.between(20, 130)*s.rowsPerPage(b.build.BlockSize))
	if b.maybe(tagVisibility, 60) {
		b.sql("VACUUM %s%s", b.vacuumClause(false), formerTable)
	}
}

// fileReuseEpisode brings the OID counter to the former table's file number, drops that
// table and makes a new file. Only a checkpoint frees the number.
func (b *builder) fileReuseEpisode() {
	if b.chance(30) {
		b.work()
	}
	b.endTransactions()
	b.sql("SELECT count(%s) FROM generate_series(%[1]s::bigint + 2, pg_relation_filenode('%s')::bigint)", takeOID, formerTable)
	b.sql("DROP TABLE %s", formerTable)
	b.do("checkpoint")
	b.createSuccessor()
	if b.chance(30) {
		b.work()
	}
	b.incremental(model.Backup{})
}

// createSuccessor makes a new relation file, often one with pages that no record names.
func (b *builder) createSuccessor() {
	if b.maybe(tagBulkExtend, 65) {
		t := b.defineTable(schema.Table{}, shape{width: b.build.BlockSize / b.number(5, 10, 20), fillfactor: 100}, "")
		b.copyRows(t, b.between(15, 70)*t.RowsPerPage, "")
		return
	}
	op := b.usable.named(b.oneOf(
		"create-hash", "create-btree", "create-gin", "create-sequence", "create-unlogged", "create-table-as", "cluster", "copy-freeze", "vacuum-full"))
	if b.try(op) == nil {
		b.createTable(schema.Table{}, "")
	}
}
