package oracle

// This file asks a server's catalogs which relation a file belongs to.

import (
	"context"
	"fmt"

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

// filesInUse returns those of a database's lasting relations, and of the shared catalogs. It is empty if the database cannot be asked.
func filesInUse(ctx context.Context, connect Connect, database uint32) (map[pagecmp.Locator]bool, error) {
	_, rows, err := askDatabase(ctx, connect, database, "SELECT pg_catalog.pg_relation_filepath(oid) FROM pg_catalog.pg_class")
	files := map[pagecmp.Locator]bool{}
	for _, row := range rows {
		if file, ok := pagecmp.ParsePath(row[0]); ok {
			files[file.Locator] = true
		}
	}
	return files, err
}
