package oracle

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// Connect opens a superuser's connection to one database of a server.
type Connect func(ctx context.Context, database string) (*pgx.Conn, error)

// Settings are those that a connection should start with. See [model.ConnectionSettings].
func Settings() []model.Setting { return model.ConnectionSettings() }

// sessionSettings also takes text as it is stored, valid or not, and keeps triggers from firing.
func sessionSettings() string {
	sql := "SET search_path = pg_catalog; SET client_encoding = SQL_ASCII; SET session_replication_role = replica"
	for _, s := range Settings() {
		sql = "SET " + s.String() + "; " + sql
	}
	return sql
}

// session runs SQL by the simple protocol, which takes one round trip for any number of statements.
type session struct {
	conn     *pgx.Conn
	database string
}

// rows returns the rows of every statement, as text. NULL is the empty string.
func (s session) rows(ctx context.Context, sql string) ([][]string, error) {
	results, err := s.conn.PgConn().Exec(ctx, sql).ReadAll()
	var rows [][]string
	for _, result := range results {
		for _, raw := range result.Rows {
			row := make([]string, len(raw))
			for i, value := range raw {
				row[i] = string(value)
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

// text returns rows as psql -At would.
func (s session) text(ctx context.Context, sql string) (string, error) {
	rows, err := s.rows(ctx, sql)
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "|")
	}
	return strings.Join(lines, "\n"), err
}

func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

// eachDatabase visits every database that accepts connections.
func eachDatabase(ctx context.Context, connect Connect, visit func(session) error) error {
	for names, i := []string{"postgres"}, 0; i < len(names); i++ {
		conn, err := connect(ctx, names[i])
		if err != nil {
			return err
		}
		s, sql := session{conn, names[i]}, sessionSettings()
		if i == 0 {
			sql += "; SELECT datname FROM pg_database WHERE datallowconn AND datconnlimit <> -2 AND datname <> 'postgres' ORDER BY 1"
		}
		others, err := s.rows(ctx, sql)
		for _, row := range others {
			names = append(names, row[0])
		}
		if err == nil {
			err = visit(s)
		}
		_ = conn.Close(ctx) // closing says nothing new
		if err != nil {
			return fmt.Errorf("in database %s: %w", s.database, err)
		}
	}
	return nil
}

// A relation is a table, materialized view, TOAST table or sequence.
type relation struct {
	oid, name string // the name is quoted and qualified
	kind      string // relkind
	unlogged  bool
	catalog   bool
	heap      bool   // its pages are PostgreSQL's own, as a sequence's are too
	am        string // its access method, if they are not
	hasPages  bool   // set only if it is unlogged
	path      string
	columns   string // those that can be written, quoted, with commas
	stored    string // likewise, those that are not virtual, each as t.name
	first     string // its first column
	toast     string // the OID of its TOAST table
	owner     string // the OID of the table that a TOAST table belongs to, or its own
	indexes   []index
}

// An index is a valid index, with what a query needs to use it.
type index struct {
	oid, am    string
	name       string // quoted, as a plan shows it
	path       string
	key        string // its first column or expression
	plainKey   bool   // the key is a column, which the index can return
	integerKey bool
	predicate  string // "true" unless it is partial
	operator   string // one that the index supports between two values of the key's type, if any
	byClass    bool   // that operator does not do, or its class is an extension's, so it is checked with all of these:
	operators  []operator
	userCode   bool // it depends on a function or an operator class that neither PostgreSQL nor an extension supplied
}

const relationsQuery = `SELECT c.oid, c.oid::regclass, c.relkind, c.relpersistence = 'u', c.oid < 16384, pg_relation_filepath(c.oid),
	a.writable, c.reltoastrelid, a.stored, a.first, CASE WHEN c.relam > 2 THEN (pg_identify_object('pg_am'::regclass, c.relam, 0)).name END,
	CASE WHEN c.relpersistence = 'u' THEN (pg_stat_file(pg_relation_filepath(c.oid), true)).size > 0 END
FROM pg_class c, LATERAL (SELECT string_agg(quote_ident(attname), ',') FILTER (WHERE attgenerated = '') AS writable,
	string_agg('t.' || quote_ident(attname), ',' ORDER BY attnum) FILTER (WHERE attgenerated <> 'v') AS stored, (array_agg(quote_ident(attname) ORDER BY attnum))[1] AS first
	FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
WHERE (c.relkind = 'S' OR c.relkind IN ('r', 'm', 't') AND c.relispopulated) AND c.relpersistence <> 't' AND c.oid >= %d ORDER BY 1`

// Btrees (access method 403) come first: a lookup meant for another index may go through one and set kill bits.
const indexesQuery = `SELECT i.indrelid, i.indexrelid, (SELECT quote_ident(relname) FROM pg_class WHERE oid = i.indexrelid),
	(SELECT amname FROM pg_am WHERE oid = o.opcmethod),
	pg_relation_filepath(i.indexrelid), pg_get_indexdef(i.indexrelid, 1, false), i.indkey[0] > 0,
	o.opcintype IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype), coalesce(pg_get_expr(i.indpred, i.indrelid), 'true'),
	CASE WHEN o.opcmethod <> 403 THEN (SELECT format('OPERATOR(%%s.%%s)', p.oprnamespace::regnamespace, p.oprname)
		FROM pg_amop a JOIN pg_operator p ON p.oid = a.amopopr
		WHERE a.amopfamily = o.opcfamily AND a.amoppurpose = 's' AND a.amoplefttype = o.opcintype AND a.amoprighttype = o.opcintype
		AND p.oprname IN ('&&', '@>', '=', '~=') ORDER BY p.oprname = '&&' DESC, p.oprname = '@>' DESC LIMIT 1) END,
	EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid AND d.refobjid >= 16384
		AND d.refclassid IN ('pg_proc'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
		AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = d.refclassid AND e.objid = d.refobjid AND e.deptype = 'e')), o.oid >= 16384
FROM pg_index i, LATERAL (SELECT * FROM pg_opclass WHERE oid = i.indclass[0] OFFSET 0) o
WHERE i.indisvalid AND i.indisready AND i.indrelid >= %d ORDER BY o.opcmethod <> 403, 2`

// relations lists a database's relations from an OID on.
func (s session) relations(ctx context.Context, firstOID int, withIndexes bool) ([]*relation, error) {
	rows, err := s.rows(ctx, fmt.Sprintf(relationsQuery, firstOID))
	var all []*relation
	byOID := map[string]*relation{}
	for _, r := range rows {
		all = append(all, &relation{oid: r[0], name: r[1], kind: r[2], unlogged: r[3] == "t", catalog: r[4] == "t", path: r[5], columns: r[6], stored: r[8], first: r[9], toast: r[7], owner: r[0],
			heap: r[10] == "", am: r[10], hasPages: r[11] == "t"})
		byOID[r[0]] = all[len(all)-1]
	}
	for _, r := range rows {
		if toast := byOID[r[7]]; toast != nil {
			toast.owner = r[0]
		}
	}
	if err != nil || !withIndexes || all == nil {
		return all, err
	}
	rows, err = s.rows(ctx, fmt.Sprintf(indexesQuery, firstOID))
	for _, r := range rows {
		if table := byOID[r[0]]; table != nil {
			table.indexes = append(table.indexes, index{
				oid: r[1], name: r[2], am: r[3], path: r[4], key: r[5], plainKey: r[6] == "t", integerKey: r[7] == "t", predicate: r[8], operator: r[9],
				userCode: r[10] == "t", byClass: r[3] != "btree" && (r[9] == "" || r[11] == "t"),
			})
		}
	}
	if err != nil {
		return nil, err
	}
	return all, s.readOperators(ctx, all)
}
