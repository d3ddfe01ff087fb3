package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

// Table implements database.SQLServer.
func (s *Server) Table(ctx context.Context, schema, name string) (*database.Table, error) {
	table := &database.Table{Schema: cmp.Or(schema, s.config.DBName), Name: name, Reference: quote(name)}
	if table.Schema != s.config.DBName {
		table.Reference = quote(table.Schema) + "." + table.Reference
	}
	// The optimizer's count is fresher than the catalog's, which MySQL caches for a day.
	size, err := s.query(ctx, "EXPLAIN FORMAT=TRADITIONAL SELECT * FROM "+table.Reference)
	if err != nil || len(size) != 1 {
		return nil, err
	}
	table.Rows = size[0].number("rows")
	columns, err := s.query(ctx, "SHOW COLUMNS FROM "+table.Reference)
	if err != nil {
		return nil, err
	}
	for _, r := range columns {
		table.Columns = append(table.Columns, database.Column{Name: r["field"], Kind: kindOf(r["type"])})
	}
	keys, err := s.query(ctx, "SHOW INDEX FROM "+table.Reference)
	if err != nil {
		return nil, err
	}
	addIndexes(table, keys)
	return table, nil
}

// addIndexes takes the rows of SHOW INDEX, which lists the primary key first. InnoDB ends every other index with that.
func addIndexes(table *database.Table, keys []row) {
	var primary []sqltext.SortKey
	for _, r := range keys {
		if r["seq_in_index"] == "1" {
			table.IndexNames = append(table.IndexNames, r["key_name"])
			table.Indexes = append(table.Indexes, database.ExistingIndex{Unique: r["non_unique"] == "0"})
		}
		if r["index_type"] == "FULLTEXT" || len(table.Indexes) == 0 {
			continue
		}
		key := sqltext.SortKey{Column: sqltext.Column{Name: r["column_name"]}}
		index := &table.Indexes[len(table.Indexes)-1]
		index.Keys = append(index.Keys, key)
		if r["key_name"] == "PRIMARY" {
			primary = append(primary, key)
		}
	}
	for i, index := range table.Indexes {
		if !index.Unique && index.Keys != nil {
			table.Indexes[i].Keys = append(index.Keys, primary...)
		}
	}
}

func kindOf(columnType string) database.ColumnKind {
	name, _, _ := strings.Cut(strings.ToLower(columnType), "(")
	name, _, _ = strings.Cut(name, " ")
	switch {
	case name == "int", name == "bigint", name == "mediumint", name == "uuid", name == "binary":
		return database.IDColumn
	case name == "tinyint", name == "enum", name == "bit":
		return database.FlagColumn
	case strings.HasSuffix(name, "text"), strings.HasSuffix(name, "blob"):
		return database.LongTextColumn
	case name == "json", name == "geometry", name == "point":
		return database.OpaqueColumn
	}
	return database.OtherColumn
}

// CreateStatement implements database.SQLServer. The server refuses it if it would have to block writes.
func (s *Server) CreateStatement(name, on string) string {
	return fmt.Sprintf("CREATE INDEX %s ON %s ALGORITHM=INPLACE LOCK=NONE", name, on)
}
