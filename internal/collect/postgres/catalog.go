package postgres

import (
	"context"
	"fmt"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

// A table's rows are its reltuples, unless it has grown a lot since it was analyzed, or never was. The count of live
// tuples is doubled if one session inserts rows and then analyzes them, as a seed script does.
//
// A table that has no schema in a statement is looked for on the search path first, and then anywhere, since the
// service's path may differ from brunt's.
const findTable = `SELECT c.oid, n.nspname, c.relname,
	CASE WHEN pg_stat_get_live_tuples(c.oid) > 2.5 * c.reltuples THEN pg_stat_get_live_tuples(c.oid) ELSE c.reltuples END,
	rn.nspname, root.relname, c.relkind = 'p'
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	LEFT JOIN pg_class root ON c.relispartition AND root.oid = pg_partition_root(c.oid)
	LEFT JOIN pg_namespace rn ON rn.oid = root.relnamespace
	WHERE c.relkind IN ('r', 'm', 'p') AND c.relname IN (%[2]s, lower(%[2]s)) AND %[1]s IN ('', n.nspname)
	ORDER BY c.relname = %[2]s DESC, pg_table_is_visible(c.oid) DESC LIMIT 1`

const listPartitions = `SELECT nspname, relname FROM pg_partition_tree(%s) JOIN pg_class c ON c.oid = relid
	JOIN pg_namespace n ON n.oid = relnamespace WHERE isleaf ORDER BY 1, 2 LIMIT 1000`

const listColumns = `SELECT attname, typname, typcategory FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped`

const listIndexKeys = `SELECT relname, indisvalid AND indpred IS NULL, indisunique, pg_get_indexdef(indexrelid, k, true),
	pg_index_column_has_property(indexrelid, k, 'desc'), pg_index_column_has_property(indexrelid, k, 'nulls_first')
	FROM pg_index JOIN pg_class c ON c.oid = indexrelid, generate_series(1, indnkeyatts) k
	WHERE indrelid = %s ORDER BY relname, k`

// Table implements database.SQLServer.
func (s *Server) Table(ctx context.Context, schema, name string) (*database.Table, error) {
	found, err := s.query(ctx, fmt.Sprintf(findTable, literal(schema), literal(name)))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	id := found[0].text(0)
	table := &database.Table{
		Schema:             found[0].text(1),
		Name:               found[0].text(2),
		Rows:               found[0].number(3),
		IndexesExpressions: true,
	}
	table.Reference = s.reference(table.Schema, table.Name)
	if parent := found[0].text(5); parent != "" {
		table.Parent = s.reference(found[0].text(4), parent)
	}
	if isPartitioned := found[0].text(6) == "t"; isPartitioned {
		// Its rows and its indexes are in its partitions.
		table.Rows = 0
		partitions, err := s.query(ctx, fmt.Sprintf(listPartitions, id))
		for _, r := range partitions {
			table.Partitions = append(table.Partitions, sqltext.Table{Schema: r.text(0), Name: r.text(1)})
		}
		return table, err
	}
	columns, err := s.query(ctx, fmt.Sprintf(listColumns, id))
	if err != nil {
		return nil, err
	}
	for _, r := range columns {
		table.Columns = append(table.Columns, database.Column{Name: r.text(0), Kind: kindOf(r.text(1), r.text(2))})
	}
	keys, err := s.query(ctx, fmt.Sprintf(listIndexKeys, id))
	if err != nil {
		return nil, err
	}
	for i, r := range keys {
		isFirstKey := i == 0 || keys[i-1].text(0) != r.text(0)
		if isFirstKey {
			table.IndexNames = append(table.IndexNames, r.text(0))
		}
		if r.text(1) != "t" {
			continue
		}
		if isFirstKey {
			table.Indexes = append(table.Indexes, database.ExistingIndex{Unique: r.text(2) == "t"})
		}
		index := &table.Indexes[len(table.Indexes)-1]
		key := keyOf(r.text(3))
		key.Descending, key.Nulls = r.text(4) == "t", "LAST"
		if r.text(5) == "t" {
			key.Nulls = "FIRST"
		}
		index.Keys = append(index.Keys, key)
	}
	return table, nil
}

// reference is how SQL names a table.
func (s *Server) reference(schema, name string) string {
	if schema == "public" {
		return s.Quote(name)
	}
	return s.Quote(schema) + "." + s.Quote(name)
}

// keyOf reads one key of an index. It is empty for an expression that brunt would never advise.
func keyOf(definition string) sqltext.SortKey {
	keys := sqltext.ParseOrder(normalize(definition))
	if len(keys) != 1 {
		return sqltext.SortKey{}
	}
	return sqltext.SortKey{Column: sqltext.Column{Name: keys[0].Column.Name, Function: keys[0].Column.Function}}
}

func kindOf(name, category string) database.ColumnKind {
	switch {
	case name == "int4", name == "int8", name == "uuid":
		return database.IDColumn
	case name == "jsonb", name == "tsvector", category == "A":
		return database.SetColumn
	case name == "json", name == "xml", category == "G":
		return database.OpaqueColumn
	case category == "B", category == "E":
		return database.FlagColumn
	case category == "S":
		return database.TextColumn
	}
	return database.OtherColumn
}
