package golang

import "testing"

func TestWhichStatementsMayBlockOthers(t *testing.T) {
	for _, c := range []struct {
		holder, waiter string
		want           bool
	}{
		{"UPDATE stock SET n = ?", `update public."stock" set n = ? where id = ?`, true},
		{"SELECT id FROM stock FOR UPDATE", "DELETE FROM stock WHERE id = ?", true},
		{"LOCK TABLE stock", "SELECT * FROM orders JOIN stock USING (id)", true},
		{"REFRESH MATERIALIZED VIEW sales", "SELECT * FROM sales", true},
		{"UPDATE stock SET n = ?", "SELECT * FROM stock", false},
		{"SELECT count(*) FROM stock", "UPDATE stock SET n = ?", false},
		{"UPDATE stock SET n = ?", "UPDATE orders SET n = ?", false},
		{"INSERT INTO a VALUES (?) ON CONFLICT (id) DO UPDATE SET n = ?", "INSERT INTO b VALUES (?) ON CONFLICT (id) DO UPDATE SET n = ?", false},
		{"LOCK TABLES `invoices` WRITE, payments WRITE", "SELECT id FROM payments", true},
		{"LOCK TABLES invoices WRITE", "SELECT id FROM payments", false},
	} {
		if got := MayBlock(c.holder, c.waiter); got != c.want {
			t.Errorf("%q blocks %q: %v", c.holder, c.waiter, got)
		}
	}
}
