package accesslog

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// This file reads the formats whose fields have names: JSON, and the W3C's columns.

// meaning is what a named field says of a request.
type meaning uint8

const (
	unknown meaning = iota
	method
	// The targets are in order of preference, since a proxy may log the one it received and the one it sent.
	originalTarget
	requestURI
	wholeTarget
	path
	requestLine
	query
	arguments
	parameters
	status
	agent
	arrival
	ending
	date
	secondsTaken
	meanings
)

// meaningOf is by a name in lower case, with only its letters and digits.
var meaningOf = func() map[string]meaning {
	table := map[string]meaning{}
	for m, names := range map[meaning]string{
		method:         "method requestmethod httpmethod httprequestmethod reqmethod csmethod verb clientrequestmethod",
		originalTarget: "xenvoyoriginpath xenvoyoriginalpath originalurl urloriginal",
		requestURI:     "requesturi",
		wholeTarget:    "requesturl url httpurl urlfull httptarget requrl clientrequesturi",
		path:           "path requestpath uri httppath urlpath uripath httpuri csuristem",
		requestLine:    "request requestline httprequest",
		query:          "qs search",
		arguments:      "args requestargs",
		parameters:     "params",
		status:         "status statuscode responsecode responsestatus httpstatus httpstatuscode downstreamstatus scstatus edgeresponsestatus",
		agent:          "useragent httpuseragent requestuseragent csuseragent",
		arrival:        "starttime startutc requestdate edgestarttimestamp",
		ending:         "ts msec timeiso8601 timelocal time timestamp timestampms datetime",
		date:           "date",
		secondsTaken:   "requesttime",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = m
		}
	}
	return table
}()

func meaningOfName(name string) meaning {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
	// Logs have many names for a query, and one that is missed would be lost in silence.
	for _, suffix := range []string{"query", "querystring", "queryparams", "queryparameters"} {
		isOfDatabase := strings.HasPrefix(name, "db") || strings.Contains(name, "sql") ||
			strings.Contains(name, "graphql")
		if strings.HasSuffix(name, suffix) && !isOfDatabase {
			return query
		}
	}
	return meaningOf[name]
}

// record has the first value of each meaning.
type record [meanings]string

func (r *record) set(m meaning, value string) {
	if r[m] == "" && value != "-" {
		r[m] = value
	}
}

func (r *record) entry() (e Entry, err error) {
	isWholeLine := e.setRequest(r[requestLine])
	if !isWholeLine && strings.HasPrefix(r[requestLine], "/") {
		e.Target = r[requestLine]
	}
	e.Method = cmp.Or(e.Method, r[method])
	e.Target = cmp.Or(r[originalTarget], e.Target, r[requestURI], r[wholeTarget], r[path])
	if e.Method == "" && e.Target == "" {
		return e, errNotAccess
	}
	// One field may have the query where a preferred one has not.
	_, queryOfPath, _ := strings.Cut(r[path], "?")
	q := cmp.Or(strings.TrimPrefix(r[query], "?"), queryOfPath)
	// These are the query as nginx has rewritten it, and what a framework has parsed from any part of a request.
	if r[requestURI] == "" {
		q = cmp.Or(q, r[arguments])
	}
	if e.Method == "GET" {
		q = cmp.Or(q, withoutRouting(r[parameters], e.Target))
	}
	if q != "" && !isWholeLine && !strings.Contains(e.Target, "?") {
		e.Target += "?" + q
	}
	e.Status, _ = strconv.Atoi(r[status])
	e.Headers = []http1.Field{{Name: "User-Agent", Value: r[agent]}}

	// API Gateway has a date where nginx has a duration.
	if strings.Contains(r[secondsTaken], ":") {
		r.set(arrival, r[secondsTaken])
	}
	e.At, e.coarse = parseTime(r[arrival])
	if !e.At.IsZero() {
		return e, nil
	}
	e.At, e.coarse = parseTime(r[ending])
	if e.At.IsZero() {
		e.At, e.coarse = parseTime(strings.TrimSpace(r[date] + " " + r[ending]))
	}
	if e.At.IsZero() {
		return e, errNoTime
	}
	e.startedBefore(parseSeconds(r[secondsTaken]))
	return e, nil
}

// plainQuery tells a query from a framework's own way of printing its parameters.
var plainQuery = regexp.MustCompile(`^[^\s{"=]+=\S*$`)

// withoutRouting leaves out the parameters that Rails' router made of the path.
func withoutRouting(parameters, path string) string {
	if values, _ := url.ParseQuery(parameters); !values.Has("controller") || !values.Has("action") {
		return parameters
	}
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '.' })
	isRouting := func(item string) bool {
		name, value, _ := strings.Cut(item, "=")
		namesSegment := name == "id" || name == "slug" || name == "format" || strings.HasSuffix(name, "_id")
		namesHandler := name == "controller" || name == "action"
		return namesHandler || namesSegment && slices.Contains(segments, value)
	}
	return strings.Join(slices.DeleteFunc(strings.Split(parameters, "&"), isRouting), "&")
}

// parseSeconds takes a number, or a duration with its unit.
func parseSeconds(text string) float64 {
	if d, err := time.ParseDuration(text); err == nil {
		return d.Seconds()
	}
	seconds, _ := strconv.ParseFloat(text, 64)
	return seconds
}

// parseJSON takes the time to use if the object has none.
func parseJSON(text, stamp string) (Entry, error) {
	if !gjson.Valid(text) {
		return Entry{}, errUnknown
	}
	object := gjson.Parse(text)
	if inner := object.Get("log"); inner.Type == gjson.String && object.Get("time").Exists() {
		return parseDocker(inner.Str, object.Get("time").Str)
	}
	var r record
	r.readObject(object, "", 0)
	r.set(ending, stamp)
	// Other logs have a duration in units that they don't state.
	caddyHeaders := object.Get("request.headers")
	if duration := object.Get("duration"); duration.Type == gjson.String || object.Get("request.uri").Exists() {
		if _, err := strconv.Atoi(duration.Str); err != nil {
			r.set(secondsTaken, duration.String())
		}
	}
	e, err := r.entry()
	if caddyHeaders.Exists() {
		e.Headers = nil
		for _, name := range []string{"User-Agent", "Accept", "Accept-Encoding", "Accept-Language"} {
			e.Headers = append(e.Headers, http1.Field{Name: name, Value: caddyHeaders.Get(name + ".0").Str})
		}
	}
	return e, err
}

// otherSubjects are the names of objects whose members are not about the request, whatever they are called.
var otherSubjects = regexp.MustCompile(`(?i)header|^(file|log|db|upstream|error|err|referr?er|body)$`)

// readObject takes an object's own members before those of the objects within it. name is the object's.
func (r *record) readObject(object gjson.Result, name string, depth int) {
	const maxDepth = 2
	var inner [][2]gjson.Result
	for key, value := range object.ForEach {
		m := meaningOfName(key.Str)
		if m == unknown && name != "" {
			m = meaningOfName(name + key.Str)
		}
		isQuery := m == query || m == arguments || m == parameters
		switch {
		case isQuery && value.IsObject():
			r.set(m, encodeQuery(value))
		case value.IsObject() && depth < maxDepth && !otherSubjects.MatchString(key.Str):
			inner = append(inner, [2]gjson.Result{key, value})
		case value.Type == gjson.String && (m != parameters || plainQuery.MatchString(value.Str)):
			r.set(m, value.Str)
		case value.Type == gjson.Number && !isQuery:
			r.set(m, value.Raw)
		}
	}
	for _, member := range inner {
		r.readObject(member[1], member[0].Str, depth+1)
	}
}

func encodeQuery(object gjson.Result) string {
	var pairs []string
	for name, values := range object.ForEach {
		for _, value := range values.Array() {
			pairs = append(pairs, url.QueryEscape(name.Str)+"="+url.QueryEscape(value.String()))
		}
	}
	return strings.Join(pairs, "&")
}

// parseDocker reads a line of Docker's json-file driver, which has all that a container printed.
func parseDocker(printed, stamp string) (e Entry, err error) {
	printed = strings.TrimSpace(printed)
	if strings.HasPrefix(printed, "{") {
		e, err = parseJSON(printed, stamp)
	} else {
		e, err = parseText(printed)
	}
	if err == errUnknown || err == errNoTime {
		return e, errNotAccess
	}
	return e, err
}

var (
	// cloudFrontStart tells a line of CloudFront's whose header has been filtered out.
	cloudFrontStart   = regexp.MustCompile(`^\d{4}-\d\d-\d\d\t\d\d:\d\d:\d\d\t`)
	cloudFrontColumns = strings.Fields(`date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status
		cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol
		cs-bytes time-taken`)
)

// parseColumns reads a line of the W3C's extended format. CloudFront parts its columns with tabs, and IIS with spaces.
func parseColumns(line string, columns []string) (Entry, error) {
	isCloudFront := strings.Contains(line, "\t")
	values := strings.Fields(line)
	if isCloudFront {
		values = strings.Split(line, "\t")
	}
	if len(values) < len(columns) {
		return Entry{}, errUnknown
	}
	var r record
	for i, name := range columns {
		value := values[i]
		if isCloudFront {
			// It encodes once more what was encoded already.
			value = strings.ReplaceAll(value, "%25", "%")
		}
		r.set(meaningOfName(name), value)
		if name == "time-taken" && !isCloudFront {
			value += "ms"
		}
		if name == "time-taken" {
			r.set(secondsTaken, value)
		}
	}
	r[agent], _ = url.QueryUnescape(r[agent])
	return r.entry()
}
