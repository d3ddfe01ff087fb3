package hooks

// packagePatch is the edits to one package of the standard library.
type packagePatch struct {
	pkg   string
	edits []edit
}

// The edits add no function to a stack but brunthook's, and rename none: diagnosis knows them by name.
var patches = []packagePatch{
	{"net", netEdits},
	{"crypto/tls", tlsEdits},
	{"net/http", httpEdits},
	{"database/sql", sqlEdits},
}

var netEdits = []edit{
	{in: "netFD", field: "brunt brunthook.Stream"},
	{in: "sysDialer.doDialTCPProto", code: `
		brunthook.Dial(raddr)
		defer func() { if $0 != nil { $0.fd.brunt.Start(raddr) } }()`},
	{in: "sysDialer.dialUnix", code: `
		if sd.network == "unix" {
			brunthook.Dial(raddr)
			defer func() { if $0 != nil { $0.fd.brunt.Start(raddr) } }()
		}`},
	{in: "conn.Write", before: "c.fd.Write", code: `c.fd.brunt.Write(b)`},
	{in: "conn.Write", after: "c.fd.Write", code: `c.fd.brunt.Wrote(err)`},
	{in: "conn.writeBuffers", before: "c.fd.writeBuffers", code: `c.fd.brunt.Write(*v...)`},
	{in: "conn.writeBuffers", after: "c.fd.writeBuffers", code: `c.fd.brunt.Wrote(err)`},
	{in: "conn.Read", after: "c.fd.Read", code: `c.fd.brunt.Read(b, n)`},
}

var tlsEdits = []edit{
	{in: "Conn", field: "brunt brunthook.Stream"},
	{in: "Conn.Write", after: "c.out.Lock", code: `
		if c.isClient && !c.brunt.Started() { c.brunt.Start(c.conn.RemoteAddr()) }
		c.brunt.Write(b)`},
	{in: "Conn.Read", after: "c.input.Read", code: `c.brunt.Read(b, n)`},
}

var httpEdits = []edit{
	{in: "Request", field: "brunt *brunthook.Request"},
	{in: "serverHandler.ServeHTTP", code: `
		bruntDefaultStatus := 0
		if brunthook.On() {
			req.brunt = brunthook.BeginRequest(req.Method, req.URL.EscapedPath())
			defer req.brunt.End(func() int {
				if w, ok := rw.(*response); ok && (w.status != 0 || w.conn.hijacked()) { return w.status }
				if w, ok := rw.(*http2responseWriter); ok && w.rws.status != 0 { return w.rws.status }
				return bruntDefaultStatus
			})
		}`},
	{in: "serverHandler.ServeHTTP", after: "handler.ServeHTTP", code: `bruntDefaultStatus = StatusOK`},
	// The server of golang.org/x/net/http2/h2c calls its handler directly, and can't be patched.
	{in: "ServeMux.ServeHTTP", code: `
		if brunthook.On() && r.brunt == nil && r.ProtoMajor == 2 && r.URL != nil {
			r.brunt = brunthook.BeginRequest(r.Method, r.URL.EscapedPath())
			defer r.brunt.End(func() int { return 0 })
		}`},
	{in: "ServeMux.ServeHTTP", after: "mux.findHandler", optional: true, code: `
		if r.brunt != nil && r.pat != nil { r.brunt.Matched(r.pat.str, r.URL.EscapedPath()) }`},
	{in: "Transport.RoundTrip", code: `
		if brunthook.On() && req != nil && req.URL != nil {
			brunthook.BeginRoundTrip(req.Method, req.URL.Scheme, req.URL.Host, req.URL.EscapedPath())
			defer brunthook.EndRoundTrip(func() int { if $0 == nil { return 0 }; return $0.StatusCode })
		}`},
}

var sqlEdits = []edit{
	{in: "DB", field: "brunt brunthook.Pool"},
	{in: "driverConn", field: "brunt brunthook.Conn"},
	{in: "OpenDB", before: "db.connectionOpener", code: `db.brunt.Open(db, &db.mu)`},
	{in: "DB.Close", code: `db.brunt.Close()`},
	{in: "DB.SetMaxOpenConns", code: `db.brunt.SetSize(n)`},
	{in: "DB.Stats", code: `defer db.brunt.Tag(&$0.MaxIdleClosed)`},
	{in: "DB.conn", code: `
		defer db.brunt.Acquired(func() (*brunthook.Conn, any) {
			if $0 == nil { return nil, nil }
			return &$0.brunt, $0.ci
		})`},
	{in: "DB.putConn", code: `dc.brunt.Release()`},

	{in: "DB.execDC", code: `dc.brunt.Call(query)`},
	{in: "DB.execDC", before: "release", code: `brunthook.Returned(err)`},
	{in: "DB.queryDC", code: `dc.brunt.Call(query)`},
	{in: "DB.queryDC", before: "releaseConn", code: `brunthook.Returned(err)`},
	{in: "Stmt.ExecContext", before: "resultFromStatement", code: `dc.brunt.Call(s.query)`},
	{in: "Stmt.ExecContext", after: "resultFromStatement", code: `brunthook.Returned(err)`},
	{in: "Stmt.QueryContext", before: "rowsiFromStatement", code: `dc.brunt.Call(s.query)`},
	{in: "Stmt.QueryContext", after: "rowsiFromStatement", code: `brunthook.Returned(err)`},
	{in: "DB.beginDC", code: `dc.brunt.Call("BEGIN")`},
	{in: "DB.beginDC", before: "release", code: `brunthook.Returned(err)`},
	{in: "Tx.Commit", before: "withLock", code: `tx.dc.brunt.Call("COMMIT")`},
	{in: "Tx.Commit", after: "withLock", code: `brunthook.Returned(err)`},
	{in: "Tx.rollback", before: "withLock", code: `tx.dc.brunt.Call("ROLLBACK")`},
	{in: "Tx.rollback", after: "withLock", code: `brunthook.Returned(err)`},
}
