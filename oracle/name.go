package oracle

// This file asks a server's catalogs which relation a file belongs to.

import (
	"context"
	"fmt"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// askDatabase runs a query in the database with an OID, and returns its name too. Any database answers for
// the shared catalogs, which have OID 0. There are no rows if it does not exist, or refuses connections.
func askDatabase(ctx context.Context, connect Connect, oid uint32, query string) (name string, rows [][]string, _ error) {
	conn, err := connect(ctx, "postgres")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = conn.Close(ctx) }() // only reads were made
	name, err = session{conn: conn}.text(ctx, fmt.Sprintf("SELECT datname FROM pg_catalog.pg_database WHERE oid = %d AND datallowconn AND datconnlimit <> -2", oid))
	if err != nil || name == "" && oid != 0 {
		return "", nil, err
	}
	if name != "" && name != "postgres" {
		other, err := connect(ctx, name)
		if err != nil {
			return name, nil, err
		}
		_ = conn.Close(ctx) // only reads were made
		conn = other
	}
	rows, err = session{conn: conn}.rows(ctx, query)
	return name, rows, err
}

// Name fills in which relation a damaged file belongs to, where the server's catalogs can say.
func (d *Damage) Name(ctx context.Context, connect Connect) error {
	file, ok := pagecmp.ParsePath(d.Path)
	if !ok {
		return nil
	}
	database, rows, err := askDatabase(ctx, connect, file.Database, fmt.Sprintf(`SELECT oid::regclass, CASE relkind WHEN 'r' THEN 'table' WHEN 'i' THEN 'index'
		WHEN 't' THEN 'TOAST table' WHEN 'm' THEN 'materialized view' ELSE 'sequence' END
		FROM pg_catalog.pg_class WHERE oid = pg_catalog.pg_filenode_relation(%d, %d)`, file.Tablespace, file.Number))
	if database != "" {
		d.Database = database
	}
	if rows != nil {
		d.Relation, d.Kind = rows[0][0], rows[0][1]
	}
	return err
}

// unusedAmong returns those of a database's files that its catalogs give to no relation. It looks each up by index, since a
// scan would set hints in other pages. There are none if the database cannot be asked.
func unusedAmong(ctx context.Context, connect Connect, database uint32, files []pagecmp.Locator) (unused []pagecmp.Locator, _ error) {
	var query strings.Builder
	for _, file := range files {
		fmt.Fprintf(&query, "SELECT pg_catalog.pg_filenode_relation(%d, %d) IS NULL;", file.Tablespace, file.Number)
	}
	_, rows, err := askDatabase(ctx, connect, database, query.String())
	for i, row := range rows {
		if row[0] == "t" {
			unused = append(unused, files[i])
		}
	}
	return unused, err
}
